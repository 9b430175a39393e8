// The parts of Nomad's types that the dashboard reads. Times that are numbers are Unix nanoseconds.

interface JobStub extends JobName {
  ParentID: string;
  Status: string;
  StatusDescription: string;
  Priority: number;
  SubmitTime: number;
  Stop: boolean;
  NodePool: string;
}

interface Job extends JobStub {
  Meta: Record<string, string> | null;
  Dispatched: boolean;
  Periodic: object | null;
  ParameterizedJob: object | null;
  TaskGroups: { Name: string; Count: number; Tasks: Task[] }[];
}

interface Task {
  Name: string;
  Driver: string;
  Resources: Partial<Resources> | null;
}

interface TaskState {
  StartedAt: string;
  FinishedAt: string;
}

interface Allocation {
  ID: string;
  Name: string;
  JobID: string;
  NodeName: string;
  ClientStatus: string;
  ClientDescription: string;
  DesiredStatus: string;
  CreateTime: number;
  ModifyTime: number;
  TaskStates: Record<string, TaskState> | null;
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
