// Package message has the words of the state's refusals and warnings, as formats for package fmt.
// A refusal says what to do next.
package message

// Admitting a job.
const (
	BadJobID              = "job ID %q is empty or holds a NUL"
	NoSuchNamespaceForJob = "job %q is in namespace %q, which does not exist: create it with \"usher namespace apply\""
	NoSuchQueueForJob     = "job %q picks its queue with node_pool: %v"
	TimeLimitTooLong      = "group %q has a time limit of %v, above the max_time_limit of queue %q, %v: ask for less time, or pick another queue"
	NoSuchPool            = "group %q asks for %q, which queue %q does not declare: correct the name, or have an admin add a resource block (\"usher node status\" lists those that there are)"
	PoolTooSmall          = "group %q asks for %d %s, and queue %q has only %d: ask for less, or have an admin raise its count"
	BadTenantName         = "choose another tenant: the tenant's name %v"
	OverQuota             = "%s needs %s, and tenant %q has a quota of %s in queue %q, so it could never start: ask for less, or have an admin raise the quota"
	OverBudget            = "%s could use %s, and tenant %q has a budget of %s for this %s, so it will wait until an admin grants more: %s"
	Unbacked              = "it cannot be preempted, which only a guarantee allows, and %s: it will wait until that changes, so leave out usher_preemptible"
	MaxQueued             = "tenant %q has reached its max_queued of %d in queue %q: submit again once some of its jobs have started"
	MaxWaitingJobs        = "the cluster has reached its max_waiting_jobs of %d: submit again once some have started"
	MaxTenants            = "the cluster has reached its max_tenants of %d, and %q would be a new one: use a tenant that it has, or ask an admin to reset idle ones"
	MaxParentJobs         = "the cluster has reached its max_parent_jobs of %d: stop a periodic or parameterized job that is no longer needed"
	MaxJobData            = "the cluster's unfinished jobs have reached its max_job_data_mb of %d: submit again once some have finished, or purge some"
	MaxFinishedData       = "the cluster's finished jobs have reached its max_finished_data_mb of %d: submit again once some have been collected, or purge some"
	PriorityBounded       = "priority %d counts as %d, the max_priority for tenant %q in queue %q"
	TenantFixed           = "the job counts under tenant %q, which a token fixed, whatever its meta key %q says"
	PriorityLowered       = "priority %d is lowered to %d, the highest that the token allows"
	EmptyName             = "must not be empty"
	LongName              = "%.40q... is longer than %d bytes: shorten it"
	ControlInName         = "%q holds a control character: remove that"
)

// Registering and updating one. Nomad's CLI matches on the words of those about an index.
const (
	NoSpec           = "job %q has no spec"
	AlreadyRun       = "job %q has already run and is unchanged, so it does not run again: change it, or purge it first"
	JobUpdated       = "the job was updated"
	ReplacedAnothers = "this replaced a job of %s, and it now belongs to %s"
	TimeLimitInForce = "the time limit of group %q cannot change while it runs: wait for it to end, or stop job %q and submit it again"
	IndexOfNoJob     = "Enforcing job modify index %d: job does not exist"
	IndexOfNewJob    = "Enforcing job modify index 0: job already exists"
	IndexConflict    = "Enforcing job modify index %d: job exists with conflicting job modify index: %d"
	UpdateOfChild    = "job %q is a child of %q and cannot be updated: update its parent"
	ChangeOfKind     = "job %q cannot become or cease to be parameterized or periodic: purge it first, or use another ID"
	NoSuchJob        = "job %q not found in namespace %q"
)

// Dependencies.
const (
	WaitsForItself     = "job %q cannot wait for itself: name another job"
	NoSuchDependency   = "job %q is to wait for job %q, which is neither in namespace %q nor in its history: submit that first"
	WaitsForParent     = "job %q cannot wait for %q, which is parameterized or periodic and never ends: name one of its children, or a batch of them"
	Cycle              = "the dependencies form a cycle: %s; remove one of them"
	LongCycle          = "%s, and so on through %d more jobs, until %s"
	Skipped            = "it was to follow job %q, which %s"
	NoFailure          = "it was to follow a failure of job %q, which succeeded"
	ParentFollowsBatch = "job %q only launches others, so it cannot follow batch %q: have a plain job follow that, and name that one here"
)

// Retries, amendments and single indexes.
const (
	NothingToRetry   = "nothing of job %q has failed, timed out or been stopped, so there is nothing to retry: \"usher job status\" shows where it stands"
	StillStopping    = "job %q has tasks that are still stopping: retry it once they have ended"
	StillSkipped     = "job %q cannot start, since %s: retry that one, which revives this one too"
	RetryOfParent    = "job %q only launches others: name one of its children, or a batch of them"
	RetryOfOlderJob  = "job %q ran under a version of usher that did not record which of its indexes failed: submit it again"
	NotRevived       = "job %q stays skipped: %v"
	ChangedMeanwhile = "job %q has been changed meanwhile: try again"
	SizeInForce      = "the size of group %q cannot change while it runs: hold job %q and let what runs end, or stop it, update it and retry it"
	NoIndexesToStop  = "job %q is a gang or only launches others, so it has no index that could stop alone: stop all of it"
	IndexStopped     = "its index was stopped"
	BatchTaken       = "the ID %q is taken by a job or by another's batch: choose another"
)

// Children. Those about payloads and meta follow the words "the job".
const (
	BadIdempotencyToken = "the idempotency token is over the limit of %d bytes or holds a NUL: choose another"
	NotParameterized    = "job %q is not parameterized, so it cannot be dispatched: give it a parameterized block"
	BadChildID          = "ID %q does not start with its parent's"
	PayloadRequired     = "requires a payload"
	PayloadForbidden    = "takes no payload"
	MetaRequired        = "requires meta key %.80q"
	MetaUnknown         = "has no meta key %.80q in meta_required or meta_optional"
	NotPeriodic         = "job %q is not periodic: name one that has a periodic block"
	Overlap             = "an earlier child has not ended, and prohibit_overlap is set"
	ParentStopped       = "job %q is stopped: run it again first"
	ParentHeld          = "job %q is held: release it first"
	ChildExists         = "job %q already exists: try again"
)

// Stops and holds.
const (
	JobStopped        = "the job was stopped"
	NotInQueue        = "job %q has finished or was stopped, so it is in no queue: submit it again to queue it"
	HoldSparesRunning = "its running allocations go on; the hold applies to what it has not yet started"
	GangMemberFailed  = "another member of its gang did not succeed"
)

// Queues, tenants and namespaces.
const (
	NoQueues              = "queue %q not found, and there is no other: add a queue block with an allocator to the config, or run \"usher queue apply\""
	NoSuchQueue           = "queue %q not found: the queues are %s; pick one, or add it with \"usher queue apply\""
	BadQueue              = "a queue needs a name and a half-life"
	QueueChanged          = "queue %q is at version %d, not %d: someone has changed it meanwhile; \"usher queue show\" prints it as it is now"
	AllocatorInUse        = "queue %q has live allocations on allocator %q: pause it and let them end before changing to %q"
	QueueInUse            = "queue %q has unfinished jobs, such as %q: stop them first"
	QueueStopping         = "queue %q has allocations that are still stopping: try again once they have ended"
	LimitOverBudget       = "the longer limit could use %s more, and tenant %q has %s of its budget left: ask for less, or have an admin grant more"
	NoBudget              = "tenant %q has no budget %s in queue %q, so there is nothing to add to: \"usher queue tenants\" shows the budgets"
	BadGrant              = "that would make the grants to tenant %q %s for this %s: they must add up to between 0 and %d hours"
	NoSuchTenant          = "queue %q has no tenant %q: \"usher queue tenants\" lists them"
	BadNamespaceName      = "namespace name %q must be 1 to 128 letters, digits or hyphens"
	DefaultNamespaceStays = "the default namespace cannot be deleted: name another"
	NoSuchNamespace       = "namespace %q not found: \"usher namespace list\" shows them all"
	NamespaceInUse        = "namespace %q has unfinished jobs, such as %q: stop them first"
)

// Tokens.
const (
	BadToken     = "a token needs an ID and a secret"
	Bootstrapped = "the cluster has been bootstrapped already, at index %d: ask its admin for a token"
	SecretTaken  = "another token has that secret: choose another, or leave it out to have one made"
	MaxTokens    = "the cluster has reached the limit of %d tokens: revoke some"
	NoSuchToken  = "no token has that ID: \"usher acl token list\" shows the IDs"
)

// The log and snapshots.
const (
	NewerEntry    = "log entry %d has format %d or a command that this build, of format %d, does not know: upgrade this server"
	BadEntry      = "log entry %d cannot be decoded: %v"
	NewerSnapshot = "the snapshot has format %d, and this build reads up to %d: use a newer usher"
)

// Preemption and drains.
const (
	PreemptedByGuarantee = "preempted by a job within the guarantee of tenant %q"
	PreemptedByPriority  = "preempted by a job of tenant %q, which has a higher priority"
	PreemptedByExpedite  = "preempted by a job of tenant %q, which an admin has expedited"
	PreemptedByDrain     = "preempted at the deadline of a drain"
	RoomNotFreed         = "the room that was being vacated for it is no longer to be had"
	NothingToExpedite    = "job %q has nothing that waits to start: for one that only launches others, name a child"
	ExpediteLapsed       = "it has grown, so it is no longer expedited: an admin can expedite it again"
	ExpeditedButBlocked  = "it goes first only once it is released and the jobs that it follows have ended"
	MaxDrains            = "queue %q has %d drains, which is the limit: cancel some, or drain the whole queue"
	DrainOutOfRange      = "a drain's length and deadline cannot be negative, and it must begin and end within ten years"
	DrainIsPast          = "that drain would be over already: check its start and its length"
	DeadlineAfterDrain   = "a deadline of %v would not come before the end of a drain of %v: shorten it"
	BadDrainText         = "the drain's node or reason %v"
	NoSuchDrain          = "queue %q has no drain %d, which may have ended: see \"usher queue drains\""
)
