// The parts of the HTTP API's answers that the dashboard reads. Package api has their meanings.
// Times are RFC 3339, and durations nanoseconds.

interface Token {
  Name: string;
  Role: "read" | "submit" | "admin";
  Tenant: string;
  Namespaces: string[] | null;
  Queues: string[] | null;
}

interface Caller {
  User: string;
  Admin: boolean;
  MayControl: boolean;
  Token: Token | null;
  SignedOutAt?: string;
}

interface Queue {
  Name: string;
  Version: number;
  Paused: boolean;
  Drains?: Drain[];
  Allocator: string;
  Weights: Record<string, number>;
  Queued: number;
  Running: number;
}

interface Factor {
  Weight: number;
  Factor: number;
  Contribution: number;
  Reason: string;
  Assumed: boolean;
}

interface Score {
  BasePriority: number;
  AdjustedPriority: number;
  Factors: Record<string, Factor>;
}

interface JobName {
  ID: string;
  Namespace: string;
}

interface QueueJob extends Score, JobName {
  Position: number;
  Tenant: string;
  Cause: string;
  Reason: string;
  Waited: number;
  Unplaced: number;
  Owner: string;
  Overdue?: boolean;
  Private?: boolean;
}

interface Placement extends Score {
  Time: string;
  Route: "head" | "overdue" | "backfill" | "guarantee" | "expedited";
  Waited: number;
}

interface Resources {
  Cores: number;
  MemoryMB: number;
  GPUs: number;
}

type Named = Record<string, number>;

interface Fill {
  Total: number;
  Available?: number;
  Used: number;
  Reserved: number;
}

interface Device extends Fill {
  Name: string;
  MemoryMB: number;
}

interface Pool extends Fill {
  Name: string;
}

interface DeviceGrant {
  Name: string;
  Count: number;
  IDs: string[] | null;
}

interface Held extends Resources {
  Devices?: DeviceGrant[];
  Pooled?: Named;
}

interface GroupRequest {
  Group: string;
  Count: number;
  CPU: number;
  Cores: number;
  MemoryMB: number;
  Devices?: { Name: string; Count: number; Constraints?: string[] }[];
  Pooled?: Named;
}

interface Capacity {
  Total: Resources;
  Available: Resources;
  Used: Resources;
  Reserved: Resources;
}

interface Reservation extends JobName, Held {
  Tenant: string;
  NodeCount: number;
  NodeNames: string[];
  StartsBy?: string;
}

interface Overview {
  RankedAt: string;
  Waiting: number;
  Front: QueueJob[];
  Long: boolean;
  Outage: string;
  Nodes: number;
  Capacity: Capacity;
  Pools: Pool[];
  Reservations: Reservation[];
}

interface Drain {
  ID: number;
  Node: string;
  From: string;
  Until?: string;
  Deadline?: string;
  InForce: boolean;
  Reason: string;
  Running: number;
}

interface Preempted {
  Count: number;
  Last: { Time: string; Reason: string };
}

interface QueueNode extends Capacity {
  ID: string;
  Name: string;
  Datacenter: string;
  Class: string;
  Devices?: Device[];
  DeviceFault?: string;
  Allocations: number;
  Jobs?: (JobName & { Allocations: number })[];
}

interface LiveAllocation extends Held {
  ID: string;
  JobID: string;
  Namespace: string;
  Tenant: string;
  Group: string;
  Index: number;
  ArrayIndex: number;
  NodeName: string;
  State: string;
  TimeLimit: number;
  Owner: string;
  Private?: boolean;
  Placement: Placement;
}

interface Usage {
  PeakMemoryBytes: number;
  CPUTime: number;
}

interface JobRecord extends JobName, Usage, Resources {
  Number?: number;
  Named?: Named;
  Queue: string;
  Owner: string;
  Count: number;
  SubmitTime: string;
  Tenant: string;
  StartTime?: string;
  FinishTime: string;
  Outcome: string;
  Message: string;
  Placement: Placement | null;
}

interface PreviewedJob extends QueueJob {
  From: number;
}

interface Preview {
  RankedAt: string;
  Ranked: number;
  Front: PreviewedJob[];
  Further: PreviewedJob[];
  Moved: number;
  Compared: number;
  HCL: string;
  Redacted: boolean;
}

interface Allowance {
  Amounts: Record<string, number>;
  Held: Record<string, number>;
}

interface BudgetHours {
  Budget: number;
  Granted: number;
  Spent: number;
  Committed: number;
  Left: number;
}

interface Budget {
  Renews: string;
  CoreHours?: BudgetHours;
  GPUHours?: BudgetHours;
}

interface Consumption {
  CoreSeconds: number;
  GBSeconds: number;
  GPUSeconds: number;
  Jobs: number;
  MeanWait: number;
  WorstWait: number;
}

interface UsageRow extends Consumption {
  Name: string;
  Share: number;
  Due?: number;
  Depth?: number;
  Subtree?: Consumption;
}

interface Level {
  Kind: "tenant" | "own" | "owner";
  Name: string;
  Share: number;
  Excess: number;
  Factor: number;
}

interface Tenant {
  Name: string;
  Parent?: string;
  Depth?: number;
  Owner?: string;
  Quota?: Allowance;
  Budget?: Budget;
  Share: number;
  Due: number;
  OverSince?: string;
  OverLonger?: boolean;
  Queued: number;
  Running: number;
  MaxRunning: number;
  MaxQueued: number;
}

interface ShareSeries {
  Name: string;
  Share: (number | null)[];
  Due: (number | null)[];
}

interface ShareHistory {
  Times: string[];
  Tenants: ShareSeries[];
}

interface JobResult extends Usage {
  Status: string;
  Outcome: string;
  Index: number;
}

interface Waiting extends QueueJob {
  Total: number;
  RankedAt: string;
  EstimatedStart?: string;
  Assumes: string;
  NoEstimate: string;
  LikelyStart?: string;
  LikelyAssumes: string;
  Levels?: Record<string, Level[]>;
}

interface Expectation {
  RunTime: number;
  Runs: number[];
  Basis: string;
}

interface Explanation extends JobName {
  Preempted?: Preempted;
  Queue: string;
  Tenant: string;
  Status: string;
  Summary: string;
  Requests: GroupRequest[] | null;
  Holding: Held | null;
  Waiting: Waiting | null;
  Expectation: Expectation | null;
  Placement: Placement | null;
  Result: { Outcome: string } | null;
  Owner: string;
  Private: boolean;
  FromHistory: boolean;
}

interface Run {
  Latest: boolean;
  Record: JobRecord | null;
  Counts: Record<string, number>;
  Allocations: RunAllocation[];
  Total: number;
  Partial?: boolean;
  Lead: RunAllocation | null;
  Named: RunAllocation | null;
  NextLaunch?: string;
}

interface RunAllocation extends Held {
  ID: string;
  Group: string;
  Index: number;
  ArrayIndex: number;
  Try: number;
  Earlier: "" | "try" | "run";
  State: string;
  Message: string;
  NodeName: string;
  PlaceTime: string;
  EndTime?: string;
  Private: boolean;
  Tasks: { Name: string; Started: boolean; ExitCode: number; Signal: number; Message: string }[];
}

interface Outcomes {
  Retryable: boolean;
  Groups: GroupOutcomes[];
}

interface GroupOutcomes {
  Name: string;
  State: string;
  After?: string[];
  AfterAny?: string[];
  AfterFailure?: string[];
  Array?: string;
  Count: number;
  Succeeded: number;
  Failures: { Outcome: string; Message: string; Count: number; Indices: string; Listed: number }[];
  Grid: string;
  PerCell: number;
}

interface Followers {
  Count: number;
  IDs: string[];
}

interface RunningPlugin {
  Queue: string;
  Kind: string;
  Name: string;
  Plugin: string;
  Version: string;
  Health: string;
  Restarts: number;
  Calls: number;
  Latency: number;
  LastError?: string;
  LastErrorAt?: string;
}

interface ServerPlugins {
  Server: string;
  Error?: string;
  Installed: { Kind: string; Name: string; Path: string; Problem?: string }[];
  Running: RunningPlugin[];
}
