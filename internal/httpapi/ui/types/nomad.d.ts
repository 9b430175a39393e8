// The parts of Nomad's types that the dashboard reads. Times that are numbers are Unix nanoseconds.

interface JobStub extends JobName {
  ParentID: string;
  Status: string;
  StatusDescription: string;
  Priority: number;
  SubmitTime: number;
  Stop: boolean;
  NodePool: string;
  Owner: string;
  Periodic: unknown;
  ParameterizedJob: unknown;
}

interface Job extends JobStub {
  Meta: Record<string, string> | null;
  Dispatched: boolean;
  Periodic: Periodic | null;
  TaskGroups: { Name: string; Count: number; Tasks: Task[] }[];
}

interface Task {
  Name: string;
  Driver: string;
  Config: Record<string, unknown> | null;
}

interface Periodic {
  Spec: string | null;
  Specs: string[] | null;
  TimeZone: string | null;
  Enabled: boolean | null;
}

interface JobSummary {
  Children: { Pending: number; Running: number };
}

interface Member {
  Name: string;
  Addr: string;
  Port: number;
  Status: string;
  Tags: { build: string; http_addr: string; voter: string; leader: string };
}

interface Members {
  ServerName: string;
  Members: Member[];
}
