openapi: 3.0.3
info:
  title: usher
  version: "1"
  description: |
    The batch part of Nomad's API, in Nomad's JSON, and usher's own routes for the queue.
    POST works wherever PUT does, and any route takes `pretty`. Answers may gain fields.

    Where tokens are in use, a route's `x-role` is the least that it takes: `none`, `read`, `submit`,
    `admin`, or `cluster-admin`, which is an admin token for all namespaces and queues.
servers:
  - url: http://127.0.0.1:4747
security:
  - header: []
  - bearer: []
tags:
  - name: Jobs
  - name: Queues
  - name: Allocations
  - name: Events
  - name: Namespaces
  - name: Nodes
  - name: Tokens
  - name: Servers

paths:
  /v1/jobs:
    get:
      operationId: listJobs
      tags: [Jobs]
      summary: List jobs by ID
      x-role: read
      parameters:
        - $ref: "#/components/parameters/user"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/prefix"
        - {name: meta, in: query, schema: {type: boolean}, description: "Adds the meta to each entry."}
        - $ref: "#/components/parameters/per_page"
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The jobs.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/ListedJob"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: registerJob
      tags: [Jobs]
      summary: Register a job
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/namespace"
        - {name: hold, in: query, schema: {type: boolean}, description: "The job starts out held."}
        - $ref: "#/components/parameters/requestID"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Submission"}}}
      responses:
        "200":
          description: The job is committed.
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.JobRegisterResponse"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs/parse:
    put:
      operationId: parseJob
      tags: [Jobs]
      summary: Turn HCL into a job
      description: It reads no files.
      x-role: submit
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/nomad.JobsParseRequest"}}}
      responses:
        "200":
          description: The job.
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.Job"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs/stop:
    put:
      operationId: stopWaitingJobs
      tags: [Jobs]
      summary: Stop the waiting jobs of a tenant or a parent
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/node_pool"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/StopRequest"}}}
      responses:
        "200":
          description: How many were stopped.
          content: {application/json: {schema: {$ref: "#/components/schemas/StopResult"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/validate/job:
    put:
      operationId: validateJob
      tags: [Jobs]
      summary: Check a job, also against its allocator
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/namespace"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Submission"}}}
      responses:
        "200":
          description: The faults, if any, are in Error.
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.JobValidateResponse"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    get:
      operationId: readJob
      tags: [Jobs]
      summary: Read a job
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The job.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.Job"}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: updateJob
      tags: [Jobs]
      summary: Register a job under this ID
      x-role: submit
      parameters:
        - {name: hold, in: query, schema: {type: boolean}, description: "The job starts out held."}
        - $ref: "#/components/parameters/requestID"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Submission"}}}
      responses:
        "200":
          description: The job is committed.
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.JobRegisterResponse"}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: stopJob
      tags: [Jobs]
      summary: Stop a job
      x-role: submit
      parameters:
        - {name: purge, in: query, schema: {type: boolean}, description: "Removes it too."}
        - $ref: "#/components/parameters/requestID"
      responses:
        "200":
          description: The stop is committed.
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.JobDeregisterResponse"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/summary:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    get:
      operationId: summarizeJob
      tags: [Jobs]
      summary: Count a job's allocations or children
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The counts.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.JobSummary"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/allocations:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    get:
      operationId: listJobAllocations
      tags: [Jobs]
      summary: List a job's allocations in the order of placement
      x-role: read
      parameters:
        - $ref: "#/components/parameters/per_page"
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The allocations.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/nomad.AllocationListStub"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/evaluations:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    get:
      operationId: listJobEvaluations
      tags: [Jobs]
      summary: List a job's evaluations, the newest first
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The evaluations.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/nomad.Evaluation"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/deployment:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    get:
      operationId: readJobDeployment
      tags: [Jobs]
      summary: Answer Nomad's clients that there is no deployment
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: Always null.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {type: object, nullable: true}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/deployments:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    get:
      operationId: listJobDeployments
      tags: [Jobs]
      summary: Answer Nomad's clients that there are no deployments
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: Always empty.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {type: array, maxItems: 0, items: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/result:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    get:
      operationId: readJobResult
      tags: [Jobs]
      summary: Say how a job ended
      description: Block on it to wait for a job. It answers from the history once the job is collected.
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: Outcome is empty until the job has ended.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/JobResult"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/run/{id}:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    get:
      operationId: readRun
      tags: [Jobs]
      summary: Read one run of a job, with its failures first
      x-role: read
      parameters:
        - {name: record, in: query, schema: {type: integer, minimum: 0}, description: "The Number of the run's record in the history. The default is the latest run."}
        - {name: allocation, in: query, schema: {type: string}, description: "The ID of an allocation to give as Named."}
        - {name: per_page, in: query, schema: {type: integer, minimum: 0, maximum: 100}, description: "How many allocations. The default is 100."}
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The run.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/followers/{id}:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    get:
      operationId: readFollowers
      tags: [Jobs]
      summary: Say what would be skipped if a job were stopped
      x-role: read
      parameters:
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The jobs that need it, or its children, to succeed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Followers"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/explain:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    get:
      operationId: explainJob
      tags: [Jobs]
      summary: Say why a job waits, or why it started
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The explanation.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/plan:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    put:
      operationId: planJob
      tags: [Jobs]
      summary: Say what registering a job would do
      x-role: submit
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Submission"}}}
      responses:
        "200":
          description: The plan.
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.JobPlanResponse"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/dispatch:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    put:
      operationId: dispatchJob
      tags: [Jobs]
      summary: Make a child of a parameterized job
      x-role: submit
      parameters:
        - {name: idempotency_token, in: query, schema: {type: string}, description: "A repeat with the same token returns the same child."}
        - $ref: "#/components/parameters/requestID"
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/nomad.JobDispatchRequest"}}}
      responses:
        "200":
          description: The child is committed.
          content: {application/json: {schema: {$ref: "#/components/schemas/DispatchAnswer"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/dispatch/batch:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    put:
      operationId: dispatchBatch
      tags: [Jobs]
      summary: Make up to 10,000 children, in order
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/requestID"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DispatchBatch"}}}
      responses:
        "200":
          description: Each job is accepted or refused alone.
          content: {application/json: {schema: {$ref: "#/components/schemas/DispatchBatchResult"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/periodic/force:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    put:
      operationId: forcePeriodicJob
      tags: [Jobs]
      summary: Launch a child of a periodic job now
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/requestID"
      responses:
        "200":
          description: The child is committed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Launched"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/hold:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    put:
      operationId: holdJob
      tags: [Jobs]
      summary: Keep a job from starting anything more
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/requestID"
      responses:
        "200":
          description: The job is held.
          content: {application/json: {schema: {$ref: "#/components/schemas/JobChange"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/expedite:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    put:
      operationId: expediteJob
      tags: [Jobs]
      summary: Make a waiting job its queue's head
      x-role: cluster-admin
      parameters:
        - {name: cancel, in: query, schema: {type: boolean}, description: "Return it to its place in the order."}
        - $ref: "#/components/parameters/requestID"
      responses:
        "200":
          description: The job is expedited, or no longer.
          content: {application/json: {schema: {$ref: "#/components/schemas/JobChange"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/release:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    put:
      operationId: releaseJob
      tags: [Jobs]
      summary: Undo a hold
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/requestID"
      responses:
        "200":
          description: The job is released.
          content: {application/json: {schema: {$ref: "#/components/schemas/JobChange"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/outcomes:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    get:
      operationId: readJobOutcomes
      tags: [Jobs]
      summary: Say what has become of each index and stage
      x-role: read
      parameters:
        - {name: all, in: query, description: "List every index that did not succeed, not only 1,000 for each reason.", schema: {type: boolean}}
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: An entry for each group, or none for a parent.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/Outcomes"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/retry:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    put:
      operationId: retryJob
      tags: [Jobs]
      summary: Run again what of a job or a batch did not succeed
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/requestID"
      responses:
        "200":
          description: What was queued, and how many skipped jobs wait again.
          content: {application/json: {schema: {$ref: "#/components/schemas/RetryResult"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/update:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    put:
      operationId: amendJob
      tags: [Jobs]
      summary: Change a job's time limit, priority, throttle or size
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/requestID"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/JobUpdate"}}}
      responses:
        "200":
          description: Nothing of the job runs again.
          content: {application/json: {schema: {$ref: "#/components/schemas/JobChange"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/stop-indices:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    put:
      operationId: stopIndices
      tags: [Jobs]
      summary: Stop some of an array's indices
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/requestID"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/StopIndicesRequest"}}}
      responses:
        "200":
          description: The other indices go on.
          content: {application/json: {schema: {$ref: "#/components/schemas/StopIndicesResult"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/job/{id}/priority:
    parameters: [{$ref: "#/components/parameters/jobID"}, {$ref: "#/components/parameters/namespace"}]
    put:
      operationId: setJobPriority
      tags: [Jobs]
      summary: Set a job's base priority
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/requestID"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/PriorityRequest"}}}
      responses:
        "200":
          description: The job keeps its age.
          content: {application/json: {schema: {$ref: "#/components/schemas/JobChange"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/queues:
    get:
      operationId: listQueues
      tags: [Queues]
      summary: List the queues
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The queues, without their HCL.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Queue"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: applyQueues
      tags: [Queues]
      summary: Apply the queue blocks of a config
      x-role: cluster-admin
      parameters:
        - $ref: "#/components/parameters/requestID"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ApplyRequest"}}}
      responses:
        "200":
          description: What changed or, in a dry run, would.
          content: {application/json: {schema: {$ref: "#/components/schemas/ApplyResult"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue:
    get:
      operationId: readQueue
      tags: [Queues]
      summary: Read a queue and its config
      x-role: read
      parameters:
        - $ref: "#/components/parameters/node_pool"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The queue.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteQueue
      tags: [Queues]
      summary: Remove a queue that has no unfinished jobs
      x-role: cluster-admin
      parameters:
        - $ref: "#/components/parameters/node_pool"
        - $ref: "#/components/parameters/requestID"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/pause:
    put:
      operationId: pauseQueue
      tags: [Queues]
      summary: Stop a queue's placements
      x-role: admin
      parameters:
        - $ref: "#/components/parameters/node_pool"
        - $ref: "#/components/parameters/requestID"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/resume:
    put:
      operationId: resumeQueue
      tags: [Queues]
      summary: Resume a queue's placements
      x-role: admin
      parameters:
        - $ref: "#/components/parameters/node_pool"
        - $ref: "#/components/parameters/requestID"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/jobs:
    get:
      operationId: listWaitingJobs
      tags: [Queues]
      summary: List the waiting jobs in order, with their scores
      x-role: read
      parameters:
        - $ref: "#/components/parameters/user"
        - $ref: "#/components/parameters/node_pool"
        - $ref: "#/components/parameters/tenant"
        - {name: namespace, in: query, schema: {type: string}, description: "Only this namespace. The default is all."}
        - $ref: "#/components/parameters/per_page"
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The order at one instant.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
            X-Usher-Total: {$ref: "#/components/headers/X-Usher-Total"}
            X-Usher-Ranked-At: {$ref: "#/components/headers/X-Usher-Ranked-At"}
            X-Usher-Ranking-Age: {$ref: "#/components/headers/X-Usher-Ranking-Age"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/QueueJob"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/tenants:
    get:
      operationId: listTenants
      tags: [Queues]
      summary: List the tenants, with their usage and limits
      x-role: read
      parameters:
        - $ref: "#/components/parameters/node_pool"
        - $ref: "#/components/parameters/tenant"
        - {name: order, in: query, schema: {type: string, enum: [overuse, tree]}, description: "overuse puts first the tenants whose shares are the largest multiples of their dues. tree puts each before its children, and then tenant takes in those below it."}
        - {name: owners, in: query, schema: {type: boolean}, description: "With order=tree, follows each tenant with the owners of its own jobs."}
        - $ref: "#/components/parameters/per_page"
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The tenants, by name.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
            X-Usher-Total: {$ref: "#/components/headers/X-Usher-Total"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Tenant"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/tenants/reset:
    put:
      operationId: resetTenant
      tags: [Queues]
      summary: Forget a tenant's usage
      x-role: admin
      parameters:
        - $ref: "#/components/parameters/node_pool"
        - {name: tenant, in: query, required: true, schema: {type: string}, description: "The tenant."}
        - $ref: "#/components/parameters/requestID"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/tenants/grant:
    put:
      operationId: grantBudget
      tags: [Queues]
      summary: Add to a tenant's budget for the current period
      x-role: admin
      parameters:
        - $ref: "#/components/parameters/node_pool"
        - {name: tenant, in: query, required: true, schema: {type: string}, description: "The tenant."}
        - $ref: "#/components/parameters/requestID"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/BudgetGrant"}}}
      responses:
        "200":
          description: The budget as it now stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Budget"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/report/usage:
    get:
      operationId: reportUsage
      tags: [Queues]
      summary: Report what was consumed, from the ledger
      x-role: read
      parameters:
        - {name: since, in: query, schema: {type: string}, description: "The first day, such as 2030-01-15, yesterday or 7d, in each queue's time zone."}
        - {name: until, in: query, schema: {type: string}, description: "The last day, which is included."}
        - {name: month, in: query, schema: {type: string}, description: "In place of both, such as 2030-01, this or last."}
        - {name: by, in: query, schema: {type: string, enum: [tenant, user, queue, day]}, description: "What a row is. The default is tenant."}
        - {name: node_pool, in: query, schema: {type: string}, description: "Only this queue. The default is all."}
        - {name: tenant, in: query, schema: {type: string}, description: "Only this tenant and those below it."}
        - {name: user, in: query, schema: {type: string}, description: "Only this owner's work."}
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The rows, by name. Each tenant comes before its children.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/UsageRow"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/shares:
    get:
      operationId: readShareHistory
      tags: [Queues]
      summary: Read how tenants' shares have moved
      x-role: read
      parameters:
        - $ref: "#/components/parameters/node_pool"
        - $ref: "#/components/parameters/tenant"
        - {name: order, in: query, schema: {type: string, enum: [overuse]}, description: "Puts first the tenants whose shares are the largest multiples of their dues."}
        - {name: span, in: query, schema: {type: string}, description: "How far back. The default is 1h, and the most 168h."}
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The samples.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/ShareHistory"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/overview:
    get:
      operationId: readOverview
      tags: [Queues]
      summary: Read the front of a queue, and how full its nodes are
      x-role: read
      parameters:
        - $ref: "#/components/parameters/node_pool"
        - {name: per_page, in: query, schema: {type: integer, minimum: 0, maximum: 100}, description: "How many jobs. The default is 100."}
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The queue at one instant.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/preview:
    get:
      operationId: previewWeights
      tags: [Queues]
      summary: Rank a queue under other weights
      description: Give each new multiplier as a parameter `weight.NAME`.
      x-role: read
      parameters:
        - $ref: "#/components/parameters/node_pool"
        - {name: per_page, in: query, schema: {type: integer, minimum: 0, maximum: 100}, description: "How many jobs. The default is 100."}
      responses:
        "200":
          description: The order and the config.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/drains:
    parameters: [{$ref: "#/components/parameters/node_pool"}]
    get:
      operationId: listDrains
      tags: [Queues]
      summary: List the drains that have not ended
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The drains, oldest first.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Drain"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: startDrain
      tags: [Queues]
      summary: Keep new work off a node, or off the whole queue
      x-role: admin
      parameters:
        - $ref: "#/components/parameters/requestID"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DrainRequest"}}}
      responses:
        "200":
          description: The drain.
          content: {application/json: {schema: {$ref: "#/components/schemas/Drain"}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: cancelDrain
      tags: [Queues]
      summary: Cancel a drain
      x-role: admin
      parameters:
        - {name: id, in: query, required: true, schema: {type: integer}, description: "The drain's ID."}
        - $ref: "#/components/parameters/requestID"
      responses:
        "200":
          description: It is cancelled.
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/nodes:
    get:
      operationId: listQueueNodes
      tags: [Queues]
      summary: List a queue's nodes, with what it holds of each
      x-role: read
      parameters:
        - $ref: "#/components/parameters/node"
        - $ref: "#/components/parameters/node_pool"
        - $ref: "#/components/parameters/per_page"
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The nodes, by name.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
            X-Usher-Total: {$ref: "#/components/headers/X-Usher-Total"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/QueueNode"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/allocations:
    get:
      operationId: listQueueAllocations
      tags: [Queues]
      summary: List a queue's live allocations
      x-role: read
      parameters:
        - $ref: "#/components/parameters/node"
        - $ref: "#/components/parameters/user"
        - $ref: "#/components/parameters/node_pool"
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/per_page"
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The allocations, those of the oldest jobs first.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/LiveAllocation"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/queue/history:
    get:
      operationId: listHistory
      tags: [Queues]
      summary: List finished jobs, the oldest first
      x-role: read
      parameters:
        - $ref: "#/components/parameters/user"
        - {name: node_pool, in: query, schema: {type: string}, description: "Only this queue. The default is all."}
        - $ref: "#/components/parameters/tenant"
        - {name: namespace, in: query, schema: {type: string}, description: "Only this namespace. The default is all."}
        - {name: reverse, in: query, schema: {type: boolean}, description: "Lists the newest first."}
        - $ref: "#/components/parameters/per_page"
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The records.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
            X-Usher-Total: {$ref: "#/components/headers/X-Usher-Total"}
            X-Usher-History-End: {required: true, schema: {type: string}, description: "The next_token that lists, oldest first, the jobs that finish after this answer."}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Record"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/allocations:
    get:
      operationId: listAllocations
      tags: [Allocations]
      summary: List allocations by ID
      x-role: read
      parameters:
        - $ref: "#/components/parameters/user"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/prefix"
        - {name: resources, in: query, schema: {type: boolean}, description: "Adds the resources to each entry."}
        - $ref: "#/components/parameters/per_page"
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The allocations.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/nomad.AllocationListStub"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/allocation/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: readAllocation
      tags: [Allocations]
      summary: Read an allocation
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The allocation.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.Allocation"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/client/allocation/{id}/checks:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: listAllocationChecks
      tags: [Allocations]
      summary: Answer Nomad's clients that there are no health checks
      x-role: read
      responses:
        "200":
          description: Always empty.
          content: {application/json: {schema: {type: object, maxProperties: 0}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/client/allocation/{id}/stats:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: readAllocationStats
      tags: [Allocations]
      summary: Answer Nomad's clients that an ended allocation uses nothing
      x-role: read
      responses:
        "200":
          description: All zero. A live allocation gets a 501, unless it has devices with known IDs, which Tasks then names.
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.AllocResourceUsage"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/client/fs/logs/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: streamLogs
      tags: [Allocations]
      summary: Stream a task's output
      x-role: read
      parameters:
        - {name: task, in: query, required: true, schema: {type: string}, description: "The task."}
        - {name: type, in: query, required: true, schema: {type: string, enum: [stdout, stderr]}, description: "The stream."}
        - {name: origin, in: query, schema: {type: string, enum: [start, end]}, description: "Where offset counts from. The default is start."}
        - {name: offset, in: query, schema: {type: integer, minimum: 0}, description: "Bytes from the origin."}
        - {name: follow, in: query, schema: {type: boolean}, description: "Goes on until the task ends."}
        - {name: plain, in: query, schema: {type: boolean}, description: "Sends the bytes as they are, without frames."}
      responses:
        "200":
          description: A frame on each line, with {} as a heartbeat; or, with plain, the output itself.
          content:
            application/json: {schema: {$ref: "#/components/schemas/LogFrame"}}
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}

  /v1/evaluations:
    get:
      operationId: listEvaluations
      tags: [Allocations]
      summary: List evaluations by ID
      x-role: read
      parameters:
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/prefix"
        - {name: job, in: query, schema: {type: string}, description: "Only those of this job."}
        - {name: status, in: query, schema: {type: string}, description: "Only those with this status."}
        - $ref: "#/components/parameters/per_page"
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The evaluations.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/nomad.Evaluation"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/evaluation/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: readEvaluation
      tags: [Allocations]
      summary: Read an evaluation, once the scheduler has had its turn
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The evaluation.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.Evaluation"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/evaluation/{id}/allocations:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: listEvaluationAllocations
      tags: [Allocations]
      summary: List what an evaluation placed
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The allocations.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/nomad.AllocationListStub"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/event/stream:
    get:
      operationId: streamEvents
      tags: [Events]
      summary: Stream changes to jobs, evaluations and allocations
      x-role: read
      parameters:
        - $ref: "#/components/parameters/namespace"
        - {name: index, in: query, schema: {type: integer, minimum: 0}, description: "The index to start from."}
        - {name: topic, in: query, schema: {type: array, items: {type: string}}, description: "Job, Evaluation or Allocation, with an optional :KEY. The default is all."}
      responses:
        "200":
          description: One commit on each line, with {} as a heartbeat.
          content: {application/json: {schema: {$ref: "#/components/schemas/Events"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/namespaces:
    get:
      operationId: listNamespaces
      tags: [Namespaces]
      summary: List namespaces
      x-role: read
      parameters:
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/per_page"
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The namespaces.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/nomad.Namespace"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/namespace:
    put:
      operationId: applyNamespace
      tags: [Namespaces]
      summary: Create or update a namespace
      description: It takes Name, Description and Meta.
      x-role: cluster-admin
      parameters:
        - $ref: "#/components/parameters/requestID"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/nomad.Namespace"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /v1/namespace/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: readNamespace
      tags: [Namespaces]
      summary: Read a namespace
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The namespace.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.Namespace"}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: applyNamedNamespace
      tags: [Namespaces]
      summary: Create or update this namespace
      x-role: cluster-admin
      parameters:
        - $ref: "#/components/parameters/requestID"
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/nomad.Namespace"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteNamespace
      tags: [Namespaces]
      summary: Remove a namespace that has no unfinished jobs
      x-role: cluster-admin
      parameters:
        - $ref: "#/components/parameters/requestID"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /v1/nodes:
    get:
      operationId: listNodes
      tags: [Nodes]
      summary: List the nodes that the allocators report
      x-role: read
      parameters:
        - $ref: "#/components/parameters/prefix"
        - {name: resources, in: query, schema: {type: boolean}, description: "Adds the resources to each entry."}
        - $ref: "#/components/parameters/per_page"
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The nodes.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/nomad.NodeListStub"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/node/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: readNode
      tags: [Nodes]
      summary: Read a node
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The node.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.Node"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/node/{id}/allocations:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: listNodeAllocations
      tags: [Nodes]
      summary: List a node's live allocations
      x-role: read
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The allocations.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/nomad.Allocation"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/node/pools:
    get:
      operationId: listNodePools
      tags: [Nodes]
      summary: List the queues as Nomad's node pools
      x-role: read
      parameters:
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/per_page"
        - $ref: "#/components/parameters/next_token"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The pools.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
            X-Nomad-NextToken: {$ref: "#/components/headers/X-Nomad-NextToken"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/nomad.NodePool"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/acl/bootstrap:
    put:
      operationId: bootstrap
      tags: [Tokens]
      summary: Make the first admin token, once
      x-role: none
      security: []
      parameters:
        - $ref: "#/components/parameters/requestID"
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/BootstrapRequest"}}}
      responses:
        "200":
          description: The token, with its secret.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/acl/tokens:
    get:
      operationId: listTokens
      tags: [Tokens]
      summary: List tokens
      x-role: cluster-admin
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The tokens, without secrets.
          headers:
            X-Nomad-Index: {$ref: "#/components/headers/X-Nomad-Index"}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/acl/token:
    put:
      operationId: createToken
      tags: [Tokens]
      summary: Make a token
      x-role: cluster-admin
      parameters:
        - $ref: "#/components/parameters/requestID"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TokenRequest"}}}
      responses:
        "200":
          description: The token, with its secret.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/acl/token/self:
    get:
      operationId: readOwnToken
      tags: [Tokens]
      summary: Read the caller's token
      x-role: read
      responses:
        "200":
          description: The token, without its secret.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/caller:
    get:
      operationId: readCaller
      tags: [Tokens]
      summary: Say who the caller is, and what it may do
      x-role: read
      parameters:
        - {name: everywhere, in: query, schema: {type: boolean}, description: "Asks the other servers too for SignedOutAt."}
      responses:
        "200":
          description: The caller, with tokens on or off.
          content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/caller/sign-out:
    put:
      operationId: signOut
      tags: [Tokens]
      summary: Have every dashboard forget the caller's token
      x-role: read
      responses:
        "200":
          description: The token itself stays valid.
        default: {$ref: "#/components/responses/Error"}

  /v1/acl/token/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    delete:
      operationId: revokeToken
      tags: [Tokens]
      summary: Revoke the token with this AccessorID
      x-role: cluster-admin
      parameters:
        - $ref: "#/components/parameters/requestID"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /v1/status/leader:
    get:
      operationId: readLeader
      tags: [Servers]
      summary: Read the leader's raft address
      x-role: none
      security: []
      responses:
        "200":
          description: Empty if there is no leader.
          content: {application/json: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/status/peers:
    get:
      operationId: listPeers
      tags: [Servers]
      summary: List the voters' raft addresses
      x-role: none
      security: []
      responses:
        "200":
          description: The addresses.
          content: {application/json: {schema: {type: array, items: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/agent/health:
    get:
      operationId: checkHealth
      tags: [Servers]
      summary: Check this server
      x-role: none
      security: []
      responses:
        "200":
          description: It has a leader and has caught up with it.
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.AgentHealthResponse"}}}
        "500":
          description: It has not, and says why.
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.AgentHealthResponse"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/agent/members:
    get:
      operationId: listMembers
      tags: [Servers]
      summary: List the servers as this one sees them
      x-role: read
      responses:
        "200":
          description: The servers.
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.ServerMembers"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/agent/self:
    get:
      operationId: readSelf
      tags: [Servers]
      summary: Describe this server
      x-role: read
      responses:
        "200":
          description: The server.
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.AgentSelf"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/agent/pprof/{profile}:
    get:
      operationId: readProfile
      tags: [Servers]
      summary: Profile this server
      x-role: cluster-admin
      parameters:
        - {name: profile, in: path, required: true, schema: {type: string}, description: "Such as profile, trace, heap, allocs, goroutine, mutex or block."}
        - {name: seconds, in: query, schema: {type: integer, minimum: 0, maximum: 300}, description: "How long to record."}
        - {name: debug, in: query, schema: {type: integer, minimum: 0}, description: "Above 0, the answer is text."}
        - {name: gc, in: query, schema: {type: integer, minimum: 0}, description: "With 1, garbage is collected before a heap profile."}
      responses:
        "200":
          description: The profile, for go tool pprof.
          content:
            application/octet-stream: {schema: {type: string, format: binary}}
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}

  /v1/regions:
    get:
      operationId: listRegions
      tags: [Servers]
      summary: List the regions
      x-role: none
      security: []
      responses:
        "200":
          description: Always global alone.
          content: {application/json: {schema: {type: array, items: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/metrics:
    get:
      operationId: readMetrics
      tags: [Servers]
      summary: Read this server's metrics
      x-role: read
      parameters:
        - {name: format, in: query, schema: {type: string, enum: [json, prometheus]}, description: "The default is json."}
      responses:
        "200":
          description: The metrics.
          content:
            application/json: {schema: {$ref: "#/components/schemas/nomad.MetricsSummary"}}
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}

  /v1/operator/plugins:
    get:
      operationId: listPlugins
      tags: [Servers]
      summary: List each server's installed and running plugins
      x-role: cluster-admin
      responses:
        "200":
          description: An entry for each server.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/ServerPlugins"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/operator/raft/configuration:
    get:
      operationId: readRaftConfiguration
      tags: [Servers]
      summary: List the raft peers
      x-role: read
      parameters:
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The peers.
          content: {application/json: {schema: {$ref: "#/components/schemas/nomad.RaftConfiguration"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/operator/raft/peer:
    delete:
      operationId: removePeer
      tags: [Servers]
      summary: Remove a raft peer
      x-role: cluster-admin
      parameters:
        - $ref: "#/components/parameters/peerID"
        - $ref: "#/components/parameters/peerAddress"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /v1/operator/raft/transfer-leadership:
    put:
      operationId: transferLeadership
      tags: [Servers]
      summary: Hand leadership over, to a given server or to any
      x-role: cluster-admin
      parameters:
        - $ref: "#/components/parameters/peerID"
        - $ref: "#/components/parameters/peerAddress"
      responses:
        "200":
          description: Who led, and who leads.
          content: {application/json: {schema: {$ref: "#/components/schemas/Transfer"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/operator/snapshot:
    get:
      operationId: saveSnapshot
      tags: [Servers]
      summary: Save a snapshot
      x-role: cluster-admin
      parameters:
        - $ref: "#/components/parameters/stale"
      responses:
        "200":
          description: The snapshot.
          headers:
            Digest: {required: true, schema: {type: string}, description: Its SHA-256.}
          content: {application/gzip: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: restoreSnapshot
      tags: [Servers]
      summary: Restore a snapshot
      x-role: cluster-admin
      requestBody:
        required: true
        content: {application/gzip: {schema: {type: string, format: binary}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /v1/system/gc:
    put:
      operationId: collectGarbage
      tags: [Servers]
      summary: Collect every finished job now
      x-role: cluster-admin
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    header: {type: apiKey, in: header, name: X-Nomad-Token}
    bearer: {type: http, scheme: bearer}

  parameters:
    jobID: {name: id, in: path, required: true, schema: {type: string}, description: "The job's ID. Escape its slashes as %2F."}
    id: {name: id, in: path, required: true, schema: {type: string}, description: "The whole ID."}
    name: {name: name, in: path, required: true, schema: {type: string}}
    namespace: {name: namespace, in: query, schema: {type: string}, description: "The default is `default`. Lists take `*`."}
    node_pool: {name: node_pool, in: query, schema: {type: string}, description: "The queue. The default is `default`."}
    tenant: {name: tenant, in: query, schema: {type: string}, description: "Only this tenant."}
    user: {name: user, in: query, schema: {type: string}, description: "Only what belongs to this owner."}
    node: {name: node, in: query, schema: {type: string}, description: "Only what is of the node with this name or ID."}
    prefix: {name: prefix, in: query, schema: {type: string}, description: "Only IDs or names that start with this."}
    per_page: {name: per_page, in: query, schema: {type: integer, minimum: 0, maximum: 100000}, description: "The default is all."}
    next_token: {name: next_token, in: query, schema: {type: string}, description: "The X-Nomad-NextToken of the page before."}
    filter: {name: filter, in: query, schema: {type: string, maxLength: 4096}, description: "A go-bexpr expression."}
    index: {name: index, in: query, schema: {type: integer, minimum: 0}, description: "Waits for a change after this X-Nomad-Index."}
    wait: {name: wait, in: query, schema: {type: string}, description: "How long to wait, such as 30s. The default is 5m, and the most 10m."}
    stale: {name: stale, in: query, schema: {type: boolean}, description: "Lets any server answer from its own copy."}
    peerID: {name: id, in: query, schema: {type: string}, description: "A server's ID or name."}
    peerAddress: {name: address, in: query, schema: {type: string}, description: "A server's raft address."}
    requestID:
      name: X-Usher-Request-Id
      in: header
      schema: {type: string, maxLength: 128}
      description: For two minutes, a repeat under the same ID gets the same answer and changes nothing.

  headers:
    X-Nomad-Index: {required: true, schema: {type: integer}, description: "Pass it as `index` to wait for a change."}
    X-Nomad-NextToken: {schema: {type: string}, description: "Set if there is another page."}
    X-Usher-Total: {required: true, schema: {type: integer}, description: "How many entries there are, before any narrowing."}
    X-Usher-Ranked-At: {required: true, schema: {type: string, format: date-time}, description: "The instant at which the order held."}
    X-Usher-Ranking-Age: {required: true, schema: {type: integer}, description: "How many milliseconds ago that was."}

  responses:
    Done:
      description: It is done. There is no body.
    Error:
      description: |
        What went wrong, and what to do. 400: a wrong request. 403: no valid token, or one that does not allow this.
        404: no such thing. 409: it does not fit the present state. 413: too large. 429: a limit that waiting may cure.
        501: usher lacks this. 502: the allocator could not serve a log. 503: no leader, or a plugin is down; a write may have been applied.
      headers:
        Retry-After: {schema: {type: integer}, description: "Seconds, with 429 and 503."}
      content: {text/plain: {schema: {type: string}}}

  schemas:
    Submission:
      type: object
      required: [Job]
      properties:
        Job: {$ref: "#/components/schemas/nomad.Job"}
        EnforceIndex: {type: boolean, description: "Registers the job only if JobModifyIndex is still its index."}
        JobModifyIndex: {type: integer, minimum: 0, description: "0 means that it must not exist."}
        Diff: {type: boolean, description: "Asks a plan for the changed fields."}
    Launched:
      type: object
      properties:
        LaunchedJobID: {type: string}
        EvalID: {type: string}
        EvalCreateIndex: {type: integer, minimum: 0}
    Transfer:
      type: object
      properties:
        From: {$ref: "#/components/schemas/Peer"}
        To: {$ref: "#/components/schemas/Peer"}
        Noop: {type: boolean, description: "The same server still leads."}
    Peer:
      type: object
      properties:
        ID: {type: string}
        Address: {type: string}
    Events:
      type: object
      properties:
        Index: {type: integer, minimum: 0}
        Events: {type: array, items: {$ref: "#/components/schemas/Event"}}
    Event:
      type: object
      properties:
        Topic: {type: string, enum: [Job, Evaluation, Allocation]}
        Type: {type: string, enum: [JobRegistered, JobDeregistered, EvaluationUpdated, PlanResult, AllocationUpdated]}
        Key: {type: string}
        FilterKeys: {type: array, items: {type: string}}
        Namespace: {type: string}
        Index: {type: integer, minimum: 0}
        Payload:
          type: object
          description: The one field that Topic names.
          properties:
            Job: {$ref: "#/components/schemas/nomad.Job"}
            Evaluation: {$ref: "#/components/schemas/nomad.Evaluation"}
            Allocation: {$ref: "#/components/schemas/nomad.Allocation"}

    # "make generate-openapi" writes the rest from the Go types.
    Allowance:
      type: object
      description: "Allowance is a quota or a guarantee, by resource: \"cores\", \"memory\" in MB, \"gpu\", or another that the queue names."
      properties:
        Amounts: {type: object, nullable: true, additionalProperties: {type: number}}
        Held: {type: object, nullable: true, additionalProperties: {type: number}, description: "Held is what counts against it now. A guarantee has none in a queue that does not preempt."}
    AppliedQueue:
      type: object
      description: "AppliedQueue is what became of one queue block."
      properties:
        Name: {type: string}
        Version: {type: integer, format: int64, minimum: 0, description: "Version is the one now in force; 0 in the dry run of a new queue."}
        Created: {type: boolean}
        Unchanged: {type: boolean}
        Changes: {type: array, nullable: true, items: {type: string}, description: "In a dry run, Changes lists the settings that would change, in words."}
        Compared: {type: integer, format: int64, description: "In a dry run, Compared is how many jobs were ranked under both configs, Moved how many of them change position, and Moves the first of those in the new order."}
        Moved: {type: integer, format: int64}
        Moves: {type: array, nullable: true, items: {$ref: "#/components/schemas/Move"}}
        TenantsMoved: {type: integer, format: int64, description: "In a dry run, TenantsMoved is how many tenants would be added, removed or moved, and TenantMoves the first of those by name."}
        TenantMoves: {type: array, nullable: true, items: {$ref: "#/components/schemas/TenantMove"}}
        Evicted: {type: integer, format: int64, description: "In a dry run, Evicted counts, up to 10,000, the tasks that the waiting jobs would preempt by the time that all have had their min_runtime, if nothing else changed. Evictions has the first of those."}
        Evictions: {type: array, nullable: true, items: {$ref: "#/components/schemas/LeavingTask"}}
    ApplyRequest:
      type: object
      description: "ApplyRequest creates or reconfigures the queues whose blocks it holds."
      properties:
        HCL: {type: string, description: "HCL is the text of a config file. Only its queue blocks are applied."}
        File: {type: string, description: "File is the name to use in error messages and in the queues' Source."}
        DryRun: {type: boolean, description: "DryRun changes nothing, and reports how the waiting jobs would move."}
        Force: {type: boolean, description: "Force applies a config even if a server has yet to install one of its plugins."}
    ApplyResult:
      type: object
      description: "ApplyResult is what an ApplyRequest did, or would do."
      properties:
        Queues: {type: array, nullable: true, items: {$ref: "#/components/schemas/AppliedQueue"}}
        Warnings: {type: array, nullable: true, items: {type: string}}
    BatchCounts:
      type: object
      description: "BatchCounts counts the jobs of a batch."
      properties:
        ParentID: {type: string}
        Jobs: {type: integer, format: int64}
        Unfinished: {type: integer, format: int64}
        Unsuccessful: {type: integer, format: int64}
    BootstrapRequest:
      type: object
      description: "BootstrapRequest is the body of a request for the first token."
      properties:
        BootstrapSecret: {type: string, description: "BootstrapSecret is made up at random if empty."}
    Budget:
      type: object
      description: "Budget is where a tenant's budget stands in the current period."
      properties:
        Period: {type: string, description: "Period is \"day\", \"week\", \"month\", \"quarter\" or \"year\", and Renews is when the next begins."}
        Renews: {type: string, format: date-time}
        CoreHours: {allOf: [{$ref: "#/components/schemas/BudgetHours"}], nullable: true, description: "Each is nil if the budget does not bound it."}
        GPUHours: {allOf: [{$ref: "#/components/schemas/BudgetHours"}], nullable: true}
    BudgetGrant:
      type: object
      description: "BudgetGrant adds to a budget for its current period. A negative amount takes back an earlier grant."
      properties:
        CoreHours: {type: number}
        GPUHours: {type: number}
    BudgetHours:
      type: object
      description: "BudgetHours is one resource's part of a Budget."
      properties:
        Budget: {type: number, description: "Budget is what the config gives, and Granted what admins have added for this period."}
        Granted: {type: number, description: "Budget is what the config gives, and Granted what admins have added for this period."}
        Spent: {type: number, description: "Spent is what ended allocations consumed, and Committed what live ones will have if they run to their time limits."}
        Committed: {type: number, description: "Spent is what ended allocations consumed, and Committed what live ones will have if they run to their time limits."}
        Left: {type: number, description: "Left is what new jobs may commit. It is never below 0."}
    Caller:
      type: object
      description: "Caller is who the server takes a client for, and what it may do."
      properties:
        User: {type: string, description: "User is who its jobs belong to."}
        Admin: {type: boolean, description: "Admin says that it administers the whole cluster."}
        MayControl: {type: boolean, description: "MayControl says that it may hold, release and stop the jobs that are not Private to it."}
        Token: {allOf: [{$ref: "#/components/schemas/Token"}], nullable: true, description: "Token is nil where tokens are not in use."}
        SignedOutAt: {type: string, format: date-time, description: "SignedOutAt is when that token was last signed out of the dashboard, if ever."}
    Capacity:
      type: object
      description: "Capacity is how much there is of a node, or of several, and who has it."
      properties:
        Total: {allOf: [{$ref: "#/components/schemas/Resources"}], description: "Total is what it could hold if it were empty."}
        Available: {allOf: [{$ref: "#/components/schemas/Resources"}], description: "Available is what the engine's other users leave for the queue, Used included."}
        Used: {allOf: [{$ref: "#/components/schemas/Resources"}], description: "Used is what the queue's live allocations hold."}
        Reserved: {allOf: [{$ref: "#/components/schemas/Resources"}], description: "Reserved is what waiting jobs will take of it. Some of that may still be Used."}
    Consumption:
      type: object
      description: "Consumption is what allocations held, times how long they held it."
      properties:
        CoreSeconds: {type: number}
        GBSeconds: {type: number, description: "GBSeconds is memory, at 1,024 MB to a GB."}
        GPUSeconds: {type: number}
        Jobs: {type: integer, format: int64, description: "Jobs counts those that first started in the period. The waits are theirs."}
        MeanWait: {type: integer, format: int64, x-unit: nanoseconds}
        WorstWait: {type: integer, format: int64, x-unit: nanoseconds}
    Device:
      type: object
      description: "Device is one model of a node's devices. Its amounts mean what those of a Capacity do."
      properties:
        Name: {type: string, description: "Name is \"VENDOR/TYPE/MODEL\", or \"VENDOR/TYPE\"."}
        MemoryMB: {type: integer, format: int64, description: "MemoryMB is that of each, or 0 if it is not known."}
        IDs: {type: array, nullable: true, items: {type: string}, description: "IDs is empty where the engine chooses among them."}
        Total: {type: integer, format: int64}
        Available: {type: integer, format: int64}
        Used: {type: integer, format: int64}
        Reserved: {type: integer, format: int64}
    DeviceGrant:
      type: object
      description: "DeviceGrant is devices of one model that are held."
      properties:
        Name: {type: string, description: "Name is that of the node's Device."}
        Count: {type: integer, format: int64}
        IDs: {type: array, nullable: true, items: {type: string}, description: "IDs is empty where the engine chooses them."}
    DeviceRequest:
      type: object
      description: "DeviceRequest is one device block."
      properties:
        Name: {type: string, description: "Name is \"TYPE\", \"VENDOR/TYPE\" or \"VENDOR/TYPE/MODEL\"."}
        Count: {type: integer, format: int64}
        Constraints: {type: array, nullable: true, items: {type: string}, description: "Constraints are in words."}
    Dispatch:
      type: object
      description: "Dispatch asks for one child of a parameterized job. Every field may be left out."
      properties:
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
        Payload: {type: string, format: byte, nullable: true}
        Priority: {type: integer, format: int64, description: "Priority 0 takes the parent's."}
        IdempotencyToken: {type: string, description: "IdempotencyToken makes a repeat return the first child, for as long as that has not been collected."}
        IdPrefixTemplate: {type: string, description: "IdPrefixTemplate goes into the child's ID, after \"dispatch-\"."}
        Batch: {type: string, description: "Batch puts the child in the batch PARENT/batch-NAME, which can be waited for, followed and retried like a job."}
    DispatchAnswer:
      type: object
      properties:
        DispatchedJobID: {type: string}
        EvalID: {type: string}
        EvalCreateIndex: {type: integer, format: int64, minimum: 0}
        JobCreateIndex: {type: integer, format: int64, minimum: 0}
        LastIndex: {type: integer, format: int64, minimum: 0}
        RequestTime: {type: integer, format: int64, x-unit: nanoseconds}
        Warnings: {type: string}
    DispatchBatch:
      type: object
      description: "DispatchBatch asks for up to 10,000 children, which are submitted in this order."
      properties:
        Jobs: {type: array, nullable: true, items: {$ref: "#/components/schemas/Dispatch"}}
    DispatchBatchResult:
      type: object
      description: "DispatchBatchResult has a result for each job of a batch, in the same order."
      properties:
        Results: {type: array, nullable: true, items: {$ref: "#/components/schemas/DispatchResult"}}
    DispatchResult:
      type: object
      description: "DispatchResult is what became of one job of a batch: it has either an ID or an Error."
      properties:
        DispatchedJobID: {type: string}
        EvalID: {type: string}
        Warnings: {type: string}
        Error: {type: string}
        Status: {type: integer, format: int64, description: "Status goes with Error. It is the HTTP status that the job would have got alone; 429 may pass."}
    Drain:
      type: object
      description: "Drain keeps new work off a node, or off all of a queue's. Until it begins, a job may start there if its time limit ends before that."
      properties:
        ID: {type: integer, format: int64, minimum: 0}
        Queue: {type: string}
        Node: {type: string, description: "Node is empty for the whole queue."}
        From: {type: string, format: date-time}
        Until: {type: string, format: date-time, description: "Until is zero if it lasts until it is cancelled."}
        Deadline: {type: string, format: date-time, description: "Deadline is when what still runs is preempted, or zero for never."}
        InForce: {type: boolean, description: "InForce says that it has begun."}
        Reason: {type: string}
        Author: {type: string}
        Running: {type: integer, format: int64, description: "Running counts the live allocations that it covers. Only Drains gives it."}
    DrainRequest:
      type: object
      description: "DrainRequest asks for a drain."
      properties:
        Node: {type: string, description: "Node is a node's name or ID, or empty for the whole queue."}
        From: {type: string, format: date-time, description: "From is zero for now."}
        Duration: {type: integer, format: int64, x-unit: nanoseconds, description: "Duration is 0 for until it is cancelled."}
        Deadline: {type: integer, format: int64, x-unit: nanoseconds, nullable: true, description: "Deadline is how long after its start what still runs is preempted, or nil for never."}
        Reason: {type: string}
    Expectation:
      type: object
      description: "Expectation is how long each of a job's allocations is expected to run. It never stops one."
      properties:
        Group: {type: string, description: "Group is the task group that it is for: the next to be placed, or else one that runs."}
        RunTime: {type: integer, format: int64, x-unit: nanoseconds, description: "RunTime is 0 if nothing has been learned and the job has no time limit."}
        Runs: {type: array, nullable: true, items: {type: integer, format: int64, x-unit: nanoseconds}, description: "Runs holds the run times that it was learned from, latest first."}
        Basis: {type: string, description: "Basis says what it rests on, in words."}
    Explanation:
      type: object
      description: "Explanation says why a job is not running and when it will, or how it came to start. A job with a count may be both waiting and placed."
      properties:
        ID: {type: string}
        Namespace: {type: string}
        Queue: {type: string}
        Tenant: {type: string}
        Owner: {type: string, description: "Owner is who the job belongs to. It is empty for one stored before jobs had owners."}
        Private: {type: boolean, description: "Private says that the job is another's: the caller can neither change it nor read what it runs."}
        Status: {type: string, description: "Status is \"pending\", \"running\" or \"dead\"."}
        Summary: {type: string, description: "Summary is the answer in one sentence."}
        Requests: {type: array, nullable: true, items: {$ref: "#/components/schemas/Request"}, description: "Requests has what each of its groups asks for, until it has been collected."}
        Holding: {allOf: [{$ref: "#/components/schemas/Holding"}], nullable: true, description: "Holding is set while it has live allocations."}
        Waiting: {allOf: [{$ref: "#/components/schemas/Waiting"}], nullable: true, description: "Waiting is set while the job has something left to place."}
        Vacating: {allOf: [{$ref: "#/components/schemas/Vacating"}], nullable: true, description: "Vacating is set while some of its allocations wait for others to leave."}
        Preempted: {allOf: [{$ref: "#/components/schemas/Preempted"}], nullable: true, description: "Preempted is set once some of its tasks have been."}
        Expectation: {allOf: [{$ref: "#/components/schemas/Expectation"}], nullable: true, description: "Expectation is set until it has ended, unless it is a parent."}
        Placement: {allOf: [{$ref: "#/components/schemas/Placement"}], nullable: true, description: "Placement is set once it has started."}
        Result: {allOf: [{$ref: "#/components/schemas/JobResult"}], nullable: true, description: "Result is set once it has ended."}
        FromHistory: {type: boolean, description: "FromHistory says that the job has been collected, and only its record is left."}
        Record: {allOf: [{$ref: "#/components/schemas/Record"}], nullable: true, description: "Record is set with FromHistory."}
    Factor:
      type: object
      description: "Factor is one weight's part in a job's adjusted priority."
      properties:
        Weight: {type: number}
        Factor: {type: number, description: "Factor is the plugin's answer, from 0 to 1. One that goes by shares adds up over the levels of the tenant tree, and may leave that range."}
        Contribution: {type: number, description: "Contribution is Weight times Factor."}
        Reason: {type: string, description: "Reason is the plugin's own account of its answer, if it gives one."}
        Assumed: {type: boolean, description: "Assumed says that the plugin has not answered, so the least favourable factor stands in."}
    Followers:
      type: object
      description: "Followers are the jobs that would be skipped if a job did not succeed, or a parent's children did not."
      properties:
        Count: {type: integer, format: int64}
        IDs: {type: array, nullable: true, items: {type: string}, description: "IDs are the first 10 of those that the token may know of."}
    GroupOutcomes:
      type: object
      description: "GroupOutcomes counts one group's indices, each by its latest try."
      properties:
        Name: {type: string}
        State: {type: string, description: "State is \"blocked\" while it waits for other stages, \"waiting\", \"running\", \"not-needed\", or an Outcome."}
        After: {type: array, nullable: true, items: {type: string}, description: "These name the stages that it follows, by the meta key that does so."}
        AfterAny: {type: array, nullable: true, items: {type: string}, description: "These name the stages that it follows, by the meta key that does so."}
        AfterFailure: {type: array, nullable: true, items: {type: string}, description: "These name the stages that it follows, by the meta key that does so."}
        Array: {type: string, description: "Array has its indices, unless they are just those of its Count, from 0."}
        Count: {type: integer, format: int64}
        Throttle: {type: integer, format: int64, description: "Throttle is the most that may run at once, or 0."}
        Waiting: {type: integer, format: int64, description: "NotRun counts those that will not start, since the job was stopped or the stage skipped."}
        Running: {type: integer, format: int64, description: "NotRun counts those that will not start, since the job was stopped or the stage skipped."}
        Succeeded: {type: integer, format: int64, description: "NotRun counts those that will not start, since the job was stopped or the stage skipped."}
        NotRun: {type: integer, format: int64, description: "NotRun counts those that will not start, since the job was stopped or the stage skipped."}
        Failures: {type: array, nullable: true, items: {$ref: "#/components/schemas/IndexFailure"}}
        Grid: {type: string, description: "Grid has a letter for every PerCell indices, that of the worst among them: f failed, t timed out, x stopped, r running, w waiting, n not run or s succeeded. It has 1,000 at most."}
        PerCell: {type: integer, format: int64}
    Holding:
      type: object
      description: "Holding is the sum of a job's live allocations."
      properties:
        Allocations: {type: integer, format: int64}
        CPU: {type: integer, format: int64, description: "CPU is in MHz."}
        MemoryMB: {type: integer, format: int64}
        Cores: {type: number, description: "Cores is CPU over the speed of a core on its node, which is 1,000 MHz if the allocator does not tell."}
        GPUs: {type: integer, format: int64}
        Devices: {type: array, nullable: true, items: {$ref: "#/components/schemas/DeviceGrant"}, description: "Devices has an entry for each model, with its first 16 IDs."}
        Pooled: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}, description: "Pooled is what they hold of the queue's own resources, by name."}
    IndexFailure:
      type: object
      description: "IndexFailure is the indices that ended without success for one reason."
      properties:
        Outcome: {type: string}
        ExitCode: {type: integer, format: int64}
        Message: {type: string}
        Count: {type: integer, format: int64}
        Indices: {type: string, description: "Indices has the first Listed of them, as in \"3,17-19\"."}
        Listed: {type: integer, format: int64}
    InstalledPlugin:
      type: object
      description: "InstalledPlugin is a built-in plugin, or an executable in plugin_dir."
      properties:
        Kind: {type: string, description: "Kind is \"weight\" or \"allocator\"."}
        Name: {type: string}
        Path: {type: string, description: "Path is empty for a built-in."}
        Problem: {type: string, description: "Problem says why it cannot be launched, if that is known."}
    JobChange:
      type: object
      description: "JobChange is the answer to a hold, a release or a change of priority."
      properties:
        ID: {type: string}
        Warnings: {type: array, nullable: true, items: {type: string}}
    JobResult:
      type: object
      description: "JobResult is where a job stands and, once it has ended, how."
      properties:
        ID: {type: string}
        Namespace: {type: string}
        Owner: {type: string, description: "Owner is who the job belongs to. It is empty for one stored before jobs had owners."}
        Status: {type: string, description: "Status is \"pending\", \"running\" or \"dead\"."}
        Outcome: {type: string}
        ExitCode: {type: integer, format: int64, description: "ExitCode and Message are those of the first task to fail for good. A job can fail with an ExitCode of 0, as when its task could not be started. One that succeeded has a Message only if it lost something, such as a process that had to be killed."}
        Message: {type: string}
        PeakMemoryBytes: {type: integer, format: int64, description: "PeakMemoryBytes is that of the allocation that took most, and CPUTime the sum over all that have ended. Both are 0 where the engine does not tell."}
        CPUTime: {type: integer, format: int64, x-unit: nanoseconds}
        Parent: {type: boolean, description: "Parent says that the job is parameterized or periodic, and so ends only when it is stopped."}
        Batch: {allOf: [{$ref: "#/components/schemas/BatchCounts"}], nullable: true, description: "Batch is set if the ID is that of a batch of dispatches."}
        Index: {type: integer, format: int64, minimum: 0, description: "Index is the index of the job's last change."}
    JobUpdate:
      type: object
      description: "JobUpdate changes a job without rerunning any of it. What is 0 or nil stays as it is."
      properties:
        Group: {type: string, description: "Group is the one to change. Empty means all."}
        TimeLimit: {type: integer, format: int64, x-unit: nanoseconds}
        Priority: {type: integer, format: int64}
        Throttle: {type: integer, format: int64, nullable: true, description: "Throttle is the most tasks, or children of a parent, to run at once. 0 lifts it."}
        CPU: {type: integer, format: int64, description: "CPU is in MHz, and takes the place of Cores, as they do of it."}
        Cores: {type: integer, format: int64}
        MemoryMB: {type: integer, format: int64}
        GPUs: {type: integer, format: int64, nullable: true}
    LeavingTask:
      type: object
      description: "LeavingTask is one that has been preempted, or would be."
      properties:
        JobID: {type: string, description: "JobID, Namespace and Group are empty for a job out of the token's reach."}
        Namespace: {type: string}
        Group: {type: string}
        Index: {type: integer, format: int64, description: "Index is the task's $USHER_INDEX."}
        Tenant: {type: string}
        NodeName: {type: string}
        RanFor: {type: integer, format: int64, x-unit: nanoseconds, description: "RanFor is how long it had run, which is the work that is lost."}
        Preemption: {allOf: [{$ref: "#/components/schemas/Preemption"}], nullable: true, description: "Preemption is nil for one that is ending of its own accord."}
    Level:
      type: object
      description: "Level is what one level of the tenant tree does to a factor."
      properties:
        Kind: {type: string, description: "Kind is \"tenant\", \"own\" for a tenant's own jobs beside its children, or \"owner\"."}
        Name: {type: string}
        Share: {type: number, description: "Share is its part of its siblings' usage, each divided by its shares."}
        Excess: {type: number, description: "Excess is what counts of Share: all of it at the top, and further down what it has above the least among the siblings with a job to start."}
        Factor: {type: number, description: "Factor is the factor once this level and those above it are counted."}
    ListedJob:
      type: object
      description: "ListedJob is a job as lists show it: Nomad's entry, and what its client has no field for."
      properties:
        ID: {type: string}
        ParentID: {type: string}
        Name: {type: string}
        Namespace: {type: string}
        Datacenters: {type: array, nullable: true, items: {type: string}}
        Type: {type: string}
        Priority: {type: integer, format: int64}
        Periodic: {type: boolean}
        ParameterizedJob: {type: boolean}
        Stop: {type: boolean}
        Status: {type: string}
        StatusDescription: {type: string}
        JobSummary: {allOf: [{$ref: "#/components/schemas/nomad.JobSummary"}], nullable: true}
        CreateIndex: {type: integer, format: int64, minimum: 0}
        ModifyIndex: {type: integer, format: int64, minimum: 0}
        JobModifyIndex: {type: integer, format: int64, minimum: 0}
        SubmitTime: {type: integer, format: int64}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
        NodePool: {type: string}
        Owner: {type: string}
    LiveAllocation:
      type: object
      description: "LiveAllocation is an allocation that holds resources."
      properties:
        ID: {type: string}
        JobID: {type: string}
        Namespace: {type: string}
        Tenant: {type: string}
        Owner: {type: string}
        Group: {type: string}
        Index: {type: integer, format: int64}
        NodeName: {type: string}
        CPU: {type: integer, format: int64, description: "CPU is in MHz."}
        MemoryMB: {type: integer, format: int64}
        Cores: {type: number, description: "Cores is CPU over the speed of a core on its node, which is 1,000 MHz if the allocator does not tell."}
        GPUs: {type: integer, format: int64}
        Devices: {type: array, nullable: true, items: {$ref: "#/components/schemas/DeviceGrant"}, description: "Devices has its GPUs and other devices, by model."}
        Pooled: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}, description: "Pooled is its part of the queue's own resources, by name."}
        State: {type: string, description: "State is \"nominated\" while others vacate its room, or \"starting\", \"running\" or \"stopping\"."}
        TimeLimit: {type: integer, format: int64, x-unit: nanoseconds, description: "TimeLimit is 0 for none."}
        EndsBy: {type: string, format: date-time, description: "EndsBy is when that limit runs out, if it has one."}
        ArrayIndex: {type: integer, format: int64, description: "ArrayIndex is Index as its task knows it, from USHER_INDEX."}
        Placement: {allOf: [{$ref: "#/components/schemas/Placement"}], nullable: true, description: "Placement is how its job stood when this allocation was placed."}
        Private: {type: boolean, description: "Private says that the job is another's, so the caller cannot change it."}
    LogFrame:
      type: object
      description: "LogFrame is one line of a log's stream: Nomad's StreamFrame, with one more field. An empty one is a heartbeat."
      properties:
        Offset: {type: integer, format: int64, description: "Offset is where the next byte of the log is, so asking for it resumes the log. With origin=end, that holds only after a LogStarts."}
        Data: {type: string, format: byte, nullable: true}
        File: {type: string}
        FileEvent: {type: string, description: "FileEvent is LogStarts or LogDropped in a frame without data."}
        Dropped: {type: integer, format: int64, description: "Dropped is how many bytes just before Offset are no longer kept."}
    Move:
      type: object
      description: "Move is how a new config would change one waiting job's standing."
      properties:
        ID: {type: string}
        Namespace: {type: string}
        Tenant: {type: string}
        From: {type: integer, format: int64}
        To: {type: integer, format: int64}
        FromPriority: {type: number}
        ToPriority: {type: number}
    NodeJob:
      type: object
      description: "NodeJob is a job, and how many live allocations it has on one node."
      properties:
        ID: {type: string}
        Namespace: {type: string}
        Allocations: {type: integer, format: int64}
    Outcomes:
      type: object
      description: "Outcomes is what has become of each index of a job's arrays, and of each stage of its pipeline. It costs the server the same however many indices have succeeded."
      properties:
        Retryable: {type: boolean, description: "Retryable says that something has failed, timed out or been stopped."}
        Groups: {type: array, nullable: true, items: {$ref: "#/components/schemas/GroupOutcomes"}}
    Overview:
      type: object
      description: "Overview is a queue at one instant. It costs the server the same however many jobs wait, so it is the thing to poll."
      properties:
        RankedAt: {type: string, format: date-time}
        Waiting: {type: integer, format: int64, description: "Waiting counts the jobs that have something left to place."}
        Front: {type: array, nullable: true, items: {$ref: "#/components/schemas/QueueJob"}, description: "Front is the first of them, up to 100."}
        Long: {type: boolean, description: "Long says that so many wait that Front holds only jobs that can start, and that listing or explaining any other has the server look at them all."}
        Outage: {type: string, description: "Outage says why the allocator can take no work, if it cannot."}
        Nodes: {type: integer, format: int64, description: "Nodes counts those that take work, and Capacity is their sum."}
        Capacity: {$ref: "#/components/schemas/Capacity"}
        Pools: {type: array, nullable: true, items: {$ref: "#/components/schemas/Pool"}, description: "Pools are the queue's own resources, by name."}
        Reservations: {type: array, nullable: true, items: {$ref: "#/components/schemas/Reservation"}, description: "Reservations is the room that is kept for jobs which do not fit yet."}
        Drains: {type: array, nullable: true, items: {$ref: "#/components/schemas/Drain"}, description: "Drains has those that have not ended."}
    Placement:
      type: object
      description: "Placement is how a job stood when its first allocation was placed."
      properties:
        Time: {type: string, format: date-time}
        Route: {type: string}
        BasePriority: {type: integer, format: int64}
        AdjustedPriority: {type: number}
        Factors: {type: object, nullable: true, additionalProperties: {$ref: "#/components/schemas/Factor"}}
        Waited: {type: integer, format: int64, x-unit: nanoseconds}
    Pool:
      type: object
      description: "Pool is one of a queue's own resources, such as licences."
      properties:
        Name: {type: string}
        Total: {type: integer, format: int64}
        Used: {type: integer, format: int64, description: "Used is above Total if that was lowered."}
        Reserved: {type: integer, format: int64, description: "Reserved is what waiting jobs will take. Some of that may still be Used."}
    Preempted:
      type: object
      description: "Preempted sums up how a job's tasks have been preempted."
      properties:
        Count: {type: integer, format: int64}
        Last: {$ref: "#/components/schemas/Preemption"}
    Preemption:
      type: object
      description: "Preemption says who preempted a task, and by which rule."
      properties:
        Rule: {type: string}
        JobID: {type: string, description: "JobID and Namespace are those of the job that took its room. They are empty for a drain, and for a job out of the token's reach."}
        Namespace: {type: string}
        Tenant: {type: string, description: "Tenant is that job's or, by a guarantee, the one whose guarantee it was."}
        Time: {type: string, format: date-time}
        Grace: {type: integer, format: int64, x-unit: nanoseconds, description: "Grace is the time from its kill_signal to SIGKILL."}
        Reason: {type: string, description: "Reason is all that in words."}
    Preview:
      type: object
      description: "Preview is how a queue would stand under other weights."
      properties:
        RankedAt: {type: string, format: date-time}
        Ranked: {type: integer, format: int64, description: "Ranked counts the jobs that were ranked, which is all that wait."}
        Front: {type: array, nullable: true, items: {$ref: "#/components/schemas/PreviewedJob"}, description: "Front is the first of them in the new order, up to 100."}
        Moved: {type: integer, format: int64, description: "Moved counts the jobs that would move among the first Compared, which is at most 5,000."}
        Compared: {type: integer, format: int64, description: "Moved counts the jobs that would move among the first Compared, which is at most 5,000."}
        Further: {type: array, nullable: true, items: {$ref: "#/components/schemas/PreviewedJob"}, description: "Further are the first of those that lie beyond Front, and at most as many."}
        HCL: {type: string, description: "HCL is the queue's block with the new weights."}
        Redacted: {type: boolean, description: "Redacted says that HCL lacks the plugins' own settings, which the token may not see, and so must not be applied."}
    PreviewedJob:
      type: object
      description: "PreviewedJob is a job as it would stand. It has a Cause only if it could not start under any weights."
      properties:
        Position: {type: integer, format: int64, description: "Position is the job's rank, from 1. Jobs that cannot start, such as held ones, come after all that can."}
        ID: {type: string, description: "ID, Namespace, Owner and the factors' reasons are empty for a job that is out of the token's reach."}
        Namespace: {type: string}
        Owner: {type: string}
        Tenant: {type: string}
        BasePriority: {type: integer, format: int64, description: "BasePriority is the job's priority within the bounds of its queue and tenant."}
        AdjustedPriority: {type: number, description: "AdjustedPriority is BasePriority plus the contribution of each factor."}
        Factors: {type: object, nullable: true, additionalProperties: {$ref: "#/components/schemas/Factor"}, description: "Factors has an entry for each of the queue's weights, by name."}
        Cause: {type: string, description: "Cause is the kind of thing that the job waits for: \"resources\", \"jobs-ahead\", \"reservation\", \"preemption\", \"drain\", \"held\", \"dependency\", \"begin\", \"throttle\", \"back-off\", \"tenant-limit\", \"quota\", \"budget\", \"guarantee\", \"parent-limit\", \"set-aside\", \"paused\" or \"outage\". Reason says it in words."}
        Reason: {type: string}
        Waited: {type: integer, format: int64, x-unit: nanoseconds, description: "Waited counts only the time that the job has spent eligible."}
        Unplaced: {type: integer, format: int64, description: "Unplaced is how many of its allocations are still to be placed."}
        Overdue: {type: boolean, description: "Overdue says that it has waited for the queue's overdue_after."}
        Private: {type: boolean, description: "Private says that the job is another's, so the caller cannot change it."}
        From: {type: integer, format: int64, description: "From and FromPriority are its position and adjusted priority under the weights in force."}
        FromPriority: {type: number}
    PriorityRequest:
      type: object
      description: "PriorityRequest is the body of a change of priority."
      properties:
        Priority: {type: integer, format: int64}
    Queue:
      type: object
      description: "Queue is a queue's config and how busy it is."
      properties:
        Name: {type: string}
        Version: {type: integer, format: int64, minimum: 0, description: "Version rises with each change of config, and Source says where the last came from."}
        Source: {type: string}
        ApplyTime: {type: string, format: date-time}
        Paused: {type: boolean}
        Drains: {type: array, nullable: true, items: {$ref: "#/components/schemas/Drain"}, description: "Drains has those that have not ended."}
        Allocator: {type: string, description: "Allocator is the name of the allocator plugin."}
        Weights: {type: object, nullable: true, additionalProperties: {type: number}, description: "Weights has each weight's multiplier, by name."}
        Queued: {type: integer, format: int64, description: "Queued counts jobs with something left to place, and Running live allocations."}
        Running: {type: integer, format: int64}
        HCL: {type: string, description: "HCL is the config in force, as a queue block after a comment that names its version: an edited copy is refused once someone else has changed the queue. Queues leaves it out."}
    QueueJob:
      type: object
      description: "QueueJob is a job that has something left to place."
      properties:
        Position: {type: integer, format: int64, description: "Position is the job's rank, from 1. Jobs that cannot start, such as held ones, come after all that can."}
        ID: {type: string, description: "ID, Namespace, Owner and the factors' reasons are empty for a job that is out of the token's reach."}
        Namespace: {type: string}
        Owner: {type: string}
        Tenant: {type: string}
        BasePriority: {type: integer, format: int64, description: "BasePriority is the job's priority within the bounds of its queue and tenant."}
        AdjustedPriority: {type: number, description: "AdjustedPriority is BasePriority plus the contribution of each factor."}
        Factors: {type: object, nullable: true, additionalProperties: {$ref: "#/components/schemas/Factor"}, description: "Factors has an entry for each of the queue's weights, by name."}
        Cause: {type: string, description: "Cause is the kind of thing that the job waits for: \"resources\", \"jobs-ahead\", \"reservation\", \"preemption\", \"drain\", \"held\", \"dependency\", \"begin\", \"throttle\", \"back-off\", \"tenant-limit\", \"quota\", \"budget\", \"guarantee\", \"parent-limit\", \"set-aside\", \"paused\" or \"outage\". Reason says it in words."}
        Reason: {type: string}
        Waited: {type: integer, format: int64, x-unit: nanoseconds, description: "Waited counts only the time that the job has spent eligible."}
        Unplaced: {type: integer, format: int64, description: "Unplaced is how many of its allocations are still to be placed."}
        Overdue: {type: boolean, description: "Overdue says that it has waited for the queue's overdue_after."}
        Private: {type: boolean, description: "Private says that the job is another's, so the caller cannot change it."}
    QueueNode:
      type: object
      description: "QueueNode is a node that takes a queue's work."
      properties:
        ID: {type: string}
        Name: {type: string}
        Datacenter: {type: string}
        Class: {type: string}
        Total: {allOf: [{$ref: "#/components/schemas/Resources"}], description: "Total is what it could hold if it were empty."}
        Available: {allOf: [{$ref: "#/components/schemas/Resources"}], description: "Available is what the engine's other users leave for the queue, Used included."}
        Used: {allOf: [{$ref: "#/components/schemas/Resources"}], description: "Used is what the queue's live allocations hold."}
        Reserved: {allOf: [{$ref: "#/components/schemas/Resources"}], description: "Reserved is what waiting jobs will take of it. Some of that may still be Used."}
        Devices: {type: array, nullable: true, items: {$ref: "#/components/schemas/Device"}, description: "Devices has its GPUs and other devices, by model."}
        DeviceFault: {type: string, description: "DeviceFault says why some of its devices may be missing."}
        Allocations: {type: integer, format: int64, description: "Allocations counts the queue's live ones there."}
        Jobs: {type: array, nullable: true, items: {$ref: "#/components/schemas/NodeJob"}, description: "Jobs has the first 3 of their jobs that are within the token's reach."}
    Record:
      type: object
      description: "Record is what is kept of a finished job. It outlives the job's collection."
      properties:
        Number: {type: integer, format: int64, minimum: 0, description: "Number is its place in the history, from 0. Only the history's own list gives it."}
        ID: {type: string}
        Namespace: {type: string}
        ParentID: {type: string}
        Queue: {type: string}
        Tenant: {type: string}
        Owner: {type: string}
        BasePriority: {type: integer, format: int64}
        Count: {type: integer, format: int64, description: "Count is the number of allocations asked for; CPU (MHz) and MemoryMB are sums over them."}
        CPU: {type: integer, format: int64}
        MemoryMB: {type: integer, format: int64}
        Cores: {type: number, description: "Cores is CPU over the speed of a core where it ran, or over 1,000 MHz if that is not known."}
        GPUs: {type: integer, format: int64, description: "GPUs is a sum over the allocations too."}
        Named: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}, description: "Named has the sums of other devices, by type, and of the queue's own resources."}
        Gang: {type: boolean}
        TimeLimit: {type: integer, format: int64, x-unit: nanoseconds, description: "TimeLimit is the longest of the groups' limits, or 0 for none."}
        SubmitTime: {type: string, format: date-time}
        StartTime: {type: string, format: date-time, description: "StartTime is the first placement. It is zero if there was none."}
        FinishTime: {type: string, format: date-time}
        Outcome: {type: string}
        ExitCode: {type: integer, format: int64}
        Message: {type: string}
        PeakMemoryBytes: {type: integer, format: int64, description: "PeakMemoryBytes is that of the allocation that took most, and CPUTime the sum over all that have ended. Both are 0 where the engine does not tell."}
        CPUTime: {type: integer, format: int64, x-unit: nanoseconds}
        Placement: {allOf: [{$ref: "#/components/schemas/Placement"}], nullable: true, description: "Placement is nil if the job never started."}
        Preempted: {allOf: [{$ref: "#/components/schemas/Preempted"}], nullable: true, description: "Preempted is set if some of its tasks were."}
    Request:
      type: object
      description: "Request is what each allocation of one task group asks for."
      properties:
        Group: {type: string}
        Count: {type: integer, format: int64}
        CPU: {type: integer, format: int64, description: "CPU is in MHz."}
        Cores: {type: integer, format: int64, description: "Cores are whole ones, besides CPU."}
        MemoryMB: {type: integer, format: int64}
        Devices: {type: array, nullable: true, items: {$ref: "#/components/schemas/DeviceRequest"}}
        Pooled: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}, description: "Pooled is what it takes of the queue's own resources, by name."}
    Reservation:
      type: object
      description: "Reservation is room that is kept for a job. Another may use it only if that is not expected to delay the job."
      properties:
        ID: {type: string, description: "ID, Namespace and Owner are empty for a job that is out of the token's reach."}
        Namespace: {type: string}
        Owner: {type: string}
        Tenant: {type: string}
        CPU: {type: integer, format: int64, description: "CPU is in MHz."}
        MemoryMB: {type: integer, format: int64}
        Cores: {type: number, description: "Cores is CPU over the speed of a core on its node, which is 1,000 MHz if the allocator does not tell."}
        GPUs: {type: integer, format: int64}
        NodeCount: {type: integer, format: int64}
        NodeNames: {type: array, nullable: true, items: {type: string}}
        Pooled: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}, description: "Pooled is what it will take of the queue's own resources, by name."}
        StartsBy: {type: string, format: date-time, description: "StartsBy is the latest start that running jobs' time limits allow. It is zero if they do not tell."}
    Resources:
      type: object
      description: "Resources is an amount of what nodes have."
      properties:
        CPU: {type: integer, format: int64, description: "CPU is in MHz."}
        MemoryMB: {type: integer, format: int64}
        Cores: {type: number, description: "Cores is CPU over the speed of a core on its node, which is 1,000 MHz if the allocator does not tell."}
        GPUs: {type: integer, format: int64}
    RetryResult:
      type: object
      description: "RetryResult counts what a retry has queued."
      properties:
        ID: {type: string, description: "ID is the job or batch that was retried, which for a parent is its latest."}
        Jobs: {type: integer, format: int64}
        Indices: {type: integer, format: int64}
        Revived: {type: integer, format: int64, description: "Revived counts the jobs that had been skipped, and wait again."}
        Warnings: {type: array, nullable: true, items: {type: string}}
    Run:
      type: object
      description: "Run is one run of a job. A job that is submitted again under its name has another."
      properties:
        Latest: {type: boolean, description: "Latest says that no later run has taken its name."}
        Record: {allOf: [{$ref: "#/components/schemas/Record"}], nullable: true, description: "Record is set once it has ended."}
        Counts: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}, description: "Counts has the number of its indexes in each state, going by the latest try of each. The states are those of a RunAllocation, \"waiting\" and \"not started\"."}
        Allocations: {type: array, nullable: true, items: {$ref: "#/components/schemas/RunAllocation"}, description: "Allocations is one page, with failures first, then what is live, the rest, earlier tries and earlier runs. Total counts those of all pages."}
        Total: {type: integer, format: int64}
        Partial: {type: boolean, description: "Partial says that the job has too many allocations to list. Those listed are the first 10,000, the live ones, and the first to fail for each reason, without earlier tries. Counts covers all."}
        Lead: {allOf: [{$ref: "#/components/schemas/RunAllocation"}], nullable: true, description: "Lead is the first of all this run's allocations that has started a task, if any has."}
        Named: {allOf: [{$ref: "#/components/schemas/RunAllocation"}], nullable: true, description: "Named is the allocation that was asked for, if the job has it."}
        NextLaunch: {type: string, format: date-time, description: "NextLaunch is when a periodic job makes its next child."}
    RunAllocation:
      type: object
      description: "RunAllocation is one try of one index."
      properties:
        ID: {type: string}
        Group: {type: string}
        Index: {type: integer, format: int64}
        ArrayIndex: {type: integer, format: int64, description: "ArrayIndex is Index as its task knows it, from USHER_INDEX."}
        Try: {type: integer, format: int64, description: "Try counts from 1."}
        Earlier: {type: string, description: "Earlier is \"try\" if the index has been or will be tried again, \"run\" if this is not of the run at all, and else empty."}
        State: {type: string, description: "State is \"nominated\" while others vacate its room, or \"starting\", \"running\", \"stopping\", \"succeeded\", \"failed\", \"timed-out\", \"stopped\", \"lost\" or \"withdrawn\"."}
        Message: {type: string}
        StopCause: {type: string, description: "StopCause says why usher stopped it, if it did: \"job-stopped\", \"job-updated\", \"index-stopped\", \"gang-failed\" or \"preempted\"."}
        Preemption: {allOf: [{$ref: "#/components/schemas/Preemption"}], nullable: true}
        NodeName: {type: string}
        CPU: {type: integer, format: int64, description: "CPU is in MHz."}
        MemoryMB: {type: integer, format: int64}
        Cores: {type: number, description: "Cores is CPU over the speed of a core on its node, which is 1,000 MHz if the allocator does not tell."}
        GPUs: {type: integer, format: int64}
        Devices: {type: array, nullable: true, items: {$ref: "#/components/schemas/DeviceGrant"}, description: "Devices has its GPUs and other devices, by model."}
        Pooled: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}, description: "Pooled is its part of the queue's own resources, by name."}
        PlaceTime: {type: string, format: date-time}
        EndTime: {type: string, format: date-time}
        Private: {type: boolean, description: "Private says that the caller can read neither its logs nor its tasks' messages."}
        Tasks: {type: array, nullable: true, items: {$ref: "#/components/schemas/RunTask"}, description: "Tasks has the one that failed first at its head."}
    RunTask:
      type: object
      description: "RunTask is one task of an allocation."
      properties:
        Name: {type: string}
        Started: {type: boolean}
        ExitCode: {type: integer, format: int64}
        Signal: {type: integer, format: int64}
        Message: {type: string, description: "Message is the engine's, and may quote the task's output."}
        PeakMemoryBytes: {type: integer, format: int64, description: "Both are 0 where the engine does not tell."}
        CPUTime: {type: integer, format: int64, x-unit: nanoseconds}
    RunningPlugin:
      type: object
      description: "RunningPlugin is one queue's use of a plugin."
      properties:
        Queue: {type: string}
        Kind: {type: string}
        Name: {type: string, description: "Name is the block's label, and Plugin the plugin that serves it."}
        Plugin: {type: string}
        Path: {type: string, description: "Path is empty for a built-in."}
        Version: {type: string}
        Protocol: {type: integer, format: int64}
        Scope: {type: string, description: "Scope is \"job\" or \"tenant\" for a weight that has answered."}
        Health: {type: string, description: "Health is \"starting\", \"healthy\", \"degraded\" or \"down\"."}
        PID: {type: integer, format: int64, description: "PID is 0 while no process serves."}
        Restarts: {type: integer, format: int64}
        Calls: {type: integer, format: int64, description: "Calls counts a weight's answered calls, and Latency is the median of the latest."}
        Latency: {type: integer, format: int64, x-unit: nanoseconds}
        LastError: {type: string, description: "LastError is kept after the plugin has recovered."}
        LastErrorAt: {type: string, format: date-time}
        SetAside: {type: array, nullable: true, items: {$ref: "#/components/schemas/SetAside"}, description: "SetAside lists what a weight goes on without, latest first and at most 100."}
    ServerPlugins:
      type: object
      description: "ServerPlugins is what one server has and runs."
      properties:
        Server: {type: string}
        Host: {type: string, description: "Host is the name of its machine."}
        Voter: {type: boolean}
        Error: {type: string, description: "Error says why the server could not be asked. The lists are then empty."}
        Installed: {type: array, nullable: true, items: {$ref: "#/components/schemas/InstalledPlugin"}}
        Running: {type: array, nullable: true, items: {$ref: "#/components/schemas/RunningPlugin"}, description: "Running is empty on a follower: only the leader runs plugins."}
    SetAside:
      type: object
      description: "SetAside is a waiting job, or else a tenant, on which a weight hangs, exits or fails the whole call."
      properties:
        Namespace: {type: string}
        JobID: {type: string}
        Tenant: {type: string}
        Error: {type: string}
        At: {type: string, format: date-time, description: "At is when the weight last failed on it."}
    ShareHistory:
      type: object
      description: "ShareHistory is how tenants' shares of a queue have moved."
      properties:
        Times: {type: array, nullable: true, items: {type: string, format: date-time}, description: "Times are the instants of the samples, oldest first."}
        Tenants: {type: array, nullable: true, items: {$ref: "#/components/schemas/ShareSeries"}, description: "Tenants are those with the largest shares over that time, largest first, or the one asked for."}
    ShareSeries:
      type: object
      description: "ShareSeries has a tenant's Share and Due for each of the Times. They are nil where it was not sampled."
      properties:
        Name: {type: string}
        Share: {type: array, nullable: true, items: {type: number, nullable: true}}
        Due: {type: array, nullable: true, items: {type: number, nullable: true}}
    StopIndicesRequest:
      type: object
      description: "StopIndicesRequest picks some of an array's indices."
      properties:
        Group: {type: string, description: "Group may be empty if the job has only one."}
        Indices: {type: string, description: "Indices is as in \"3,10-20\"."}
    StopIndicesResult:
      type: object
      description: "StopIndicesResult counts those of the indices that had not ended."
      properties:
        Stopped: {type: integer, format: int64}
    StopRequest:
      type: object
      description: "StopRequest picks jobs by any of Tenant, User and Parent."
      properties:
        Queue: {type: string, description: "Queue is the tenant's queue. Empty means \"default\" with a Tenant and no Parent, and otherwise any."}
        Tenant: {type: string}
        Parent: {type: string, description: "Parent is the ID of a parameterized or periodic job in the client's namespace."}
        User: {type: string, description: "User is the jobs' owner."}
        Running: {type: boolean, description: "Running stops what runs as well as what waits."}
    StopResult:
      type: object
      description: "StopResult counts the jobs that a StopRequest picked."
      properties:
        Stopped: {type: integer, format: int64, description: "Stopped counts too those of which a part was waiting, and a part runs on."}
        RunningJobs: {type: integer, format: int64, description: "RunningJobs still have RunningAllocations between them."}
        RunningAllocations: {type: integer, format: int64}
        Denied: {type: integer, format: int64, description: "Denied belong to others, and were left alone."}
    Tenant:
      type: object
      description: "Tenant is what one tenant uses of one queue, and what it is allowed. Its figures include the tenants below it."
      properties:
        Name: {type: string}
        Parent: {type: string, description: "Parent is empty at the top of the tree, and Depth is how many tenants lie above it."}
        Depth: {type: integer, format: int64}
        Owner: {type: string, description: "Owner is set on a row that is one owner's part of the tenant's own jobs. It has Usage, Share, Running and Due."}
        Usage: {type: number, description: "Usage is size (MHz, plus MB, plus the price of GPUs and the like) times seconds, decayed by the queue's half-life."}
        Share: {type: number, description: "Share is the tenant's part of all tenants' Usage, from 0 to 1."}
        Queued: {type: integer, format: int64, description: "Queued counts jobs with something left to place, and Running live allocations."}
        Running: {type: integer, format: int64}
        Shares: {type: number, description: "Shares is what Usage is divided by before tenants are compared."}
        Due: {type: number, description: "Due is the Share that it is entitled to, from 0 to 1: its parent's, divided among the children by their Shares."}
        OverSince: {type: string, format: date-time, description: "OverSince is when Share last rose above Due, while it is above. With OverLonger, it was so already when the server began to sample."}
        OverLonger: {type: boolean}
        MaxRunning: {type: integer, format: int64, description: "A limit of 0 is no limit."}
        MaxQueued: {type: integer, format: int64}
        MaxPriority: {type: integer, format: int64}
        Quota: {allOf: [{$ref: "#/components/schemas/Allowance"}], nullable: true, description: "Quota is the most that it may hold at once, and Guarantee what it can take back by preemption."}
        Guarantee: {allOf: [{$ref: "#/components/schemas/Allowance"}], nullable: true}
        Budget: {allOf: [{$ref: "#/components/schemas/Budget"}], nullable: true}
    TenantMove:
      type: object
      description: "TenantMove is how a new config would change one tenant's place in the tree."
      properties:
        Name: {type: string}
        Change: {type: string, description: "Change is \"added\", \"removed\" or \"moved\"."}
        From: {type: array, nullable: true, items: {type: string}, description: "From and To are the paths, from the top of the tree, under which its jobs count now and would then."}
        To: {type: array, nullable: true, items: {type: string}, description: "From and To are the paths, from the top of the tree, under which its jobs count now and would then."}
        Queued: {type: integer, format: int64, description: "Queued and Running count the jobs and the live allocations that go with it."}
        Running: {type: integer, format: int64}
    Token:
      type: object
      description: "Token is a token as a server describes it."
      properties:
        AccessorID: {type: string, description: "AccessorID names the token, and grants nothing."}
        SecretID: {type: string, description: "SecretID is what a client sends. It is told once, when the token is made."}
        Name: {type: string, description: "Name says who holds the token, in lists and in the audit log."}
        User: {type: string, description: "User owns the token's jobs, and is the account that the local allocator runs them as. Without one they belong to \"token:NAME\"."}
        Role: {type: string}
        Namespaces: {type: array, nullable: true, items: {type: string}, description: "Namespaces and Queues are those that it reaches. Empty means all."}
        Queues: {type: array, nullable: true, items: {type: string}}
        Tenant: {type: string, description: "Tenant, if set, is the tenant of its jobs, and it reaches no others."}
        MaxPriority: {type: integer, format: int64, description: "MaxPriority, if set, is the highest priority that it can give a job."}
        CreateTime: {type: string, format: date-time}
        ExpirationTime: {type: string, format: date-time, description: "ExpirationTime is zero for a token that does not expire."}
        CreateIndex: {type: integer, format: int64, minimum: 0}
    TokenRequest:
      type: object
      description: "TokenRequest is the body of a request for a token."
      properties:
        Name: {type: string, description: "Name says who holds the token, in lists and in the audit log."}
        User: {type: string, description: "User owns the token's jobs, and is the account that the local allocator runs them as. Without one they belong to \"token:NAME\"."}
        Role: {type: string}
        Namespaces: {type: array, nullable: true, items: {type: string}, description: "Namespaces and Queues are those that it reaches. Empty means all."}
        Queues: {type: array, nullable: true, items: {type: string}}
        Tenant: {type: string, description: "Tenant, if set, is the tenant of its jobs, and it reaches no others."}
        MaxPriority: {type: integer, format: int64, description: "MaxPriority, if set, is the highest priority that it can give a job."}
        ExpirationTTL: {type: integer, format: int64, x-unit: nanoseconds, description: "ExpirationTTL is how long it lasts. 0 means for ever."}
        SecretID: {type: string, description: "SecretID is made up at random if empty."}
    UsageRow:
      type: object
      description: "UsageRow is one line of a usage report. No work is in the Consumption of two rows, so they add up."
      properties:
        Name: {type: string, description: "Name is a tenant, a user, a queue or a date."}
        CoreSeconds: {type: number}
        GBSeconds: {type: number, description: "GBSeconds is memory, at 1,024 MB to a GB."}
        GPUSeconds: {type: number}
        Jobs: {type: integer, format: int64, description: "Jobs counts those that first started in the period. The waits are theirs."}
        MeanWait: {type: integer, format: int64, x-unit: nanoseconds}
        WorstWait: {type: integer, format: int64, x-unit: nanoseconds}
        Share: {type: number, description: "Share is the row's part of the work, priced as for fair shares, from 0 to 1. A tenant's is of all that its queue did in the period, and includes the tenants below it. Any other is of the report."}
        Due: {type: number, description: "Due is the Share that a tenant's shares entitle it to, by today's config. It and the rest are set only by tenant."}
        Queue: {type: string}
        Parent: {type: string}
        Depth: {type: integer, format: int64, description: "Depth is how many tenants lie above it."}
        Subtree: {allOf: [{$ref: "#/components/schemas/Consumption"}], nullable: true, description: "Subtree is set for a tenant with children: its own Consumption and all of theirs."}
    Vacating:
      type: object
      description: "Vacating is what a job waits for whose room is being vacated."
      properties:
        Allocations: {type: integer, format: int64, description: "Allocations counts its own that wait so."}
        Leaving: {type: array, nullable: true, items: {$ref: "#/components/schemas/LeavingTask"}, description: "Leaving has the first 16 of the tasks that they wait to see leave."}
        DueBy: {type: string, format: date-time, description: "DueBy is when the last of those will have had its grace."}
    Waiting:
      type: object
      description: "Waiting is a waiting job's standing, and what holds it up."
      properties:
        Position: {type: integer, format: int64, description: "Position is the job's rank, from 1. Jobs that cannot start, such as held ones, come after all that can."}
        ID: {type: string, description: "ID, Namespace, Owner and the factors' reasons are empty for a job that is out of the token's reach."}
        Namespace: {type: string}
        Owner: {type: string}
        Tenant: {type: string}
        BasePriority: {type: integer, format: int64, description: "BasePriority is the job's priority within the bounds of its queue and tenant."}
        AdjustedPriority: {type: number, description: "AdjustedPriority is BasePriority plus the contribution of each factor."}
        Factors: {type: object, nullable: true, additionalProperties: {$ref: "#/components/schemas/Factor"}, description: "Factors has an entry for each of the queue's weights, by name."}
        Cause: {type: string, description: "Cause is the kind of thing that the job waits for: \"resources\", \"jobs-ahead\", \"reservation\", \"preemption\", \"drain\", \"held\", \"dependency\", \"begin\", \"throttle\", \"back-off\", \"tenant-limit\", \"quota\", \"budget\", \"guarantee\", \"parent-limit\", \"set-aside\", \"paused\" or \"outage\". Reason says it in words."}
        Reason: {type: string}
        Waited: {type: integer, format: int64, x-unit: nanoseconds, description: "Waited counts only the time that the job has spent eligible."}
        Unplaced: {type: integer, format: int64, description: "Unplaced is how many of its allocations are still to be placed."}
        Overdue: {type: boolean, description: "Overdue says that it has waited for the queue's overdue_after."}
        Private: {type: boolean, description: "Private says that the job is another's, so the caller cannot change it."}
        Total: {type: integer, format: int64, description: "Total is the number of jobs waiting in its queue."}
        RankedAt: {type: string, format: date-time, description: "RankedAt is when Position held, and RankingAge how long ago that was."}
        RankingAge: {type: integer, format: int64, x-unit: nanoseconds}
        EstimatedStart: {type: string, format: date-time, description: "EstimatedStart holds under the conditions in Assumes. It is zero if there is no estimate, and then NoEstimate says why."}
        Assumes: {type: string}
        NoEstimate: {type: string}
        LikelyStart: {type: string, format: date-time, description: "LikelyStart goes by expected run times where EstimatedStart goes by time limits, under the conditions in LikelyAssumes. It is zero if they do not tell either."}
        LikelyAssumes: {type: string}
        Levels: {type: object, nullable: true, additionalProperties: {type: array, nullable: true, items: {$ref: "#/components/schemas/Level"}}, description: "Levels shows, by weight, how a factor that goes by shares comes about, from the top of the tenant tree down. It is empty where only the top has a say."}
    nomad.Action:
      type: object
      properties:
        Name: {type: string}
        Command: {type: string}
        Args: {type: array, nullable: true, items: {type: string}}
    nomad.Affinity:
      type: object
      properties:
        LTarget: {type: string}
        RTarget: {type: string}
        Operand: {type: string}
        Weight: {type: integer, format: int64, nullable: true}
    nomad.AgentHealth:
      type: object
      properties:
        ok: {type: boolean}
        message: {type: string}
    nomad.AgentHealthResponse:
      type: object
      properties:
        client: {allOf: [{$ref: "#/components/schemas/nomad.AgentHealth"}], nullable: true}
        server: {allOf: [{$ref: "#/components/schemas/nomad.AgentHealth"}], nullable: true}
    nomad.AgentMember:
      type: object
      properties:
        Name: {type: string}
        Addr: {type: string}
        Port: {type: integer, format: int64, minimum: 0}
        Tags: {type: object, nullable: true, additionalProperties: {type: string}}
        Status: {type: string}
        ProtocolMin: {type: integer, format: int64, minimum: 0}
        ProtocolMax: {type: integer, format: int64, minimum: 0}
        ProtocolCur: {type: integer, format: int64, minimum: 0}
        DelegateMin: {type: integer, format: int64, minimum: 0}
        DelegateMax: {type: integer, format: int64, minimum: 0}
        DelegateCur: {type: integer, format: int64, minimum: 0}
    nomad.AgentSelf:
      type: object
      properties:
        config: {type: object, nullable: true, additionalProperties: {nullable: true}}
        member: {$ref: "#/components/schemas/nomad.AgentMember"}
        stats: {type: object, nullable: true, additionalProperties: {type: object, nullable: true, additionalProperties: {type: string}}}
    nomad.AllocDeploymentStatus:
      type: object
      properties:
        Healthy: {type: boolean, nullable: true}
        Timestamp: {type: string, format: date-time}
        Canary: {type: boolean}
        ModifyIndex: {type: integer, format: int64, minimum: 0}
    nomad.AllocNetworkStatus:
      type: object
      properties:
        InterfaceName: {type: string}
        Address: {type: string}
        AddressIPv6: {type: string}
        DNS: {allOf: [{$ref: "#/components/schemas/nomad.DNSConfig"}], nullable: true}
    nomad.AllocResourceUsage:
      type: object
      properties:
        ResourceUsage: {allOf: [{$ref: "#/components/schemas/nomad.ResourceUsage"}], nullable: true}
        Tasks: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.TaskResourceUsage"}], nullable: true}}
        Timestamp: {type: integer, format: int64}
    nomad.AllocatedCpuResources:
      type: object
      properties:
        CpuShares: {type: integer, format: int64}
        ReservedCores: {type: array, nullable: true, items: {type: integer, format: int64, minimum: 0}}
    nomad.AllocatedDeviceResource:
      type: object
      properties:
        Vendor: {type: string}
        Type: {type: string}
        Name: {type: string}
        DeviceIDs: {type: array, nullable: true, items: {type: string}}
    nomad.AllocatedMemoryResources:
      type: object
      properties:
        MemoryMB: {type: integer, format: int64}
        MemoryMaxMB: {type: integer, format: int64}
    nomad.AllocatedResources:
      type: object
      properties:
        Tasks: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.AllocatedTaskResources"}], nullable: true}}
        Shared: {$ref: "#/components/schemas/nomad.AllocatedSharedResources"}
    nomad.AllocatedSharedResources:
      type: object
      properties:
        DiskMB: {type: integer, format: int64}
        Networks: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.NetworkResource"}], nullable: true}}
        Ports: {type: array, nullable: true, items: {$ref: "#/components/schemas/nomad.PortMapping"}}
    nomad.AllocatedTaskResources:
      type: object
      properties:
        Cpu: {$ref: "#/components/schemas/nomad.AllocatedCpuResources"}
        Memory: {$ref: "#/components/schemas/nomad.AllocatedMemoryResources"}
        Networks: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.NetworkResource"}], nullable: true}}
        Devices: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.AllocatedDeviceResource"}], nullable: true}}
    nomad.Allocation:
      type: object
      properties:
        ID: {type: string}
        Namespace: {type: string}
        EvalID: {type: string}
        Name: {type: string}
        NodeID: {type: string}
        NodeName: {type: string}
        JobID: {type: string}
        Job: {allOf: [{$ref: "#/components/schemas/nomad.Job"}], nullable: true}
        TaskGroup: {type: string}
        Resources: {allOf: [{$ref: "#/components/schemas/nomad.Resources"}], nullable: true}
        TaskResources: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.Resources"}], nullable: true}}
        AllocatedResources: {allOf: [{$ref: "#/components/schemas/nomad.AllocatedResources"}], nullable: true}
        Services: {type: object, nullable: true, additionalProperties: {type: string}}
        Metrics: {allOf: [{$ref: "#/components/schemas/nomad.AllocationMetric"}], nullable: true}
        DesiredStatus: {type: string}
        DesiredDescription: {type: string}
        DesiredTransition: {$ref: "#/components/schemas/nomad.DesiredTransition"}
        ClientStatus: {type: string}
        ClientDescription: {type: string}
        TaskStates: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.TaskState"}], nullable: true}}
        DeploymentID: {type: string}
        DeploymentStatus: {allOf: [{$ref: "#/components/schemas/nomad.AllocDeploymentStatus"}], nullable: true}
        FollowupEvalID: {type: string}
        PreviousAllocation: {type: string}
        NextAllocation: {type: string}
        RescheduleTracker: {allOf: [{$ref: "#/components/schemas/nomad.RescheduleTracker"}], nullable: true}
        NetworkStatus: {allOf: [{$ref: "#/components/schemas/nomad.AllocNetworkStatus"}], nullable: true}
        PreemptedAllocations: {type: array, nullable: true, items: {type: string}}
        PreemptedByAllocation: {type: string}
        CreateIndex: {type: integer, format: int64, minimum: 0}
        ModifyIndex: {type: integer, format: int64, minimum: 0}
        AllocModifyIndex: {type: integer, format: int64, minimum: 0}
        CreateTime: {type: integer, format: int64}
        ModifyTime: {type: integer, format: int64}
    nomad.AllocationListStub:
      type: object
      properties:
        ID: {type: string}
        EvalID: {type: string}
        Name: {type: string}
        Namespace: {type: string}
        NodeID: {type: string}
        NodeName: {type: string}
        JobID: {type: string}
        JobType: {type: string}
        JobVersion: {type: integer, format: int64, minimum: 0}
        TaskGroup: {type: string}
        AllocatedResources: {allOf: [{$ref: "#/components/schemas/nomad.AllocatedResources"}], nullable: true}
        DesiredStatus: {type: string}
        DesiredDescription: {type: string}
        ClientStatus: {type: string}
        ClientDescription: {type: string}
        TaskStates: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.TaskState"}], nullable: true}}
        DeploymentStatus: {allOf: [{$ref: "#/components/schemas/nomad.AllocDeploymentStatus"}], nullable: true}
        FollowupEvalID: {type: string}
        NextAllocation: {type: string}
        RescheduleTracker: {allOf: [{$ref: "#/components/schemas/nomad.RescheduleTracker"}], nullable: true}
        PreemptedAllocations: {type: array, nullable: true, items: {type: string}}
        PreemptedByAllocation: {type: string}
        CreateIndex: {type: integer, format: int64, minimum: 0}
        ModifyIndex: {type: integer, format: int64, minimum: 0}
        CreateTime: {type: integer, format: int64}
        ModifyTime: {type: integer, format: int64}
    nomad.AllocationMetric:
      type: object
      properties:
        NodesEvaluated: {type: integer, format: int64}
        NodesFiltered: {type: integer, format: int64}
        NodesInPool: {type: integer, format: int64}
        NodePool: {type: string}
        NodesAvailable: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}}
        ClassFiltered: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}}
        ConstraintFiltered: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}}
        NodesExhausted: {type: integer, format: int64}
        ClassExhausted: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}}
        DimensionExhausted: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}}
        QuotaExhausted: {type: array, nullable: true, items: {type: string}}
        ResourcesExhausted: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.Resources"}], nullable: true}}
        Scores: {type: object, nullable: true, additionalProperties: {type: number}}
        AllocationTime: {type: integer, format: int64, x-unit: nanoseconds}
        CoalescedFailures: {type: integer, format: int64}
        ScoreMetaData: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.NodeScoreMeta"}], nullable: true}}
    nomad.Attribute:
      type: object
      properties:
        Float: {type: number, nullable: true}
        Int: {type: integer, format: int64, nullable: true}
        String: {type: string, nullable: true}
        Bool: {type: boolean, nullable: true}
        Unit: {type: string}
    nomad.CNIConfig:
      type: object
      properties:
        Args: {type: object, nullable: true, additionalProperties: {type: string}}
    nomad.CSIControllerInfo:
      type: object
      properties:
        SupportsCreateDelete: {type: boolean}
        SupportsAttachDetach: {type: boolean}
        SupportsListVolumes: {type: boolean}
        SupportsGetCapacity: {type: boolean}
        SupportsCreateDeleteSnapshot: {type: boolean}
        SupportsListSnapshots: {type: boolean}
        SupportsClone: {type: boolean}
        SupportsReadOnlyAttach: {type: boolean}
        SupportsExpand: {type: boolean}
        SupportsListVolumesAttachedNodes: {type: boolean}
        SupportsCondition: {type: boolean}
        SupportsGet: {type: boolean}
    nomad.CSIInfo:
      type: object
      properties:
        PluginID: {type: string}
        AllocID: {type: string}
        Healthy: {type: boolean}
        HealthDescription: {type: string}
        UpdateTime: {type: string, format: date-time}
        RequiresControllerPlugin: {type: boolean}
        RequiresTopologies: {type: boolean}
        ControllerInfo: {allOf: [{$ref: "#/components/schemas/nomad.CSIControllerInfo"}], nullable: true}
        NodeInfo: {allOf: [{$ref: "#/components/schemas/nomad.CSINodeInfo"}], nullable: true}
    nomad.CSIMountOptions:
      type: object
      properties:
        FSType: {type: string}
        MountFlags: {type: array, nullable: true, items: {type: string}}
    nomad.CSINodeInfo:
      type: object
      properties:
        ID: {type: string}
        MaxVolumes: {type: integer, format: int64}
        AccessibleTopology: {allOf: [{$ref: "#/components/schemas/nomad.CSITopology"}], nullable: true}
        RequiresNodeStageVolume: {type: boolean}
        SupportsStats: {type: boolean}
        SupportsExpand: {type: boolean}
        SupportsCondition: {type: boolean}
    nomad.CSITopology:
      type: object
      properties:
        Segments: {type: object, nullable: true, additionalProperties: {type: string}}
    nomad.ChangeScript:
      type: object
      properties:
        Command: {type: string, nullable: true}
        Args: {type: array, nullable: true, items: {type: string}}
        Timeout: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        FailOnError: {type: boolean, nullable: true}
        RunOnFirstRender: {type: boolean, nullable: true}
    nomad.CheckRestart:
      type: object
      properties:
        Limit: {type: integer, format: int64}
        Grace: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        IgnoreWarnings: {type: boolean}
    nomad.Constraint:
      type: object
      properties:
        LTarget: {type: string}
        RTarget: {type: string}
        Operand: {type: string}
    nomad.Consul:
      type: object
      properties:
        Namespace: {type: string}
        Cluster: {type: string}
        Partition: {type: string}
    nomad.ConsulConnect:
      type: object
      properties:
        Native: {type: boolean}
        Gateway: {allOf: [{$ref: "#/components/schemas/nomad.ConsulGateway"}], nullable: true}
        SidecarService: {allOf: [{$ref: "#/components/schemas/nomad.ConsulSidecarService"}], nullable: true}
        SidecarTask: {allOf: [{$ref: "#/components/schemas/nomad.SidecarTask"}], nullable: true}
    nomad.ConsulExposeConfig:
      type: object
      properties:
        Paths: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.ConsulExposePath"}], nullable: true}}
        Path: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.ConsulExposePath"}], nullable: true}}
    nomad.ConsulExposePath:
      type: object
      properties:
        Path: {type: string}
        Protocol: {type: string}
        LocalPathPort: {type: integer, format: int64}
        ListenerPort: {type: string}
    nomad.ConsulGateway:
      type: object
      properties:
        Proxy: {allOf: [{$ref: "#/components/schemas/nomad.ConsulGatewayProxy"}], nullable: true}
        Ingress: {allOf: [{$ref: "#/components/schemas/nomad.ConsulIngressConfigEntry"}], nullable: true}
        Terminating: {allOf: [{$ref: "#/components/schemas/nomad.ConsulTerminatingConfigEntry"}], nullable: true}
        Mesh: {allOf: [{$ref: "#/components/schemas/nomad.ConsulMeshConfigEntry"}], nullable: true}
    nomad.ConsulGatewayBindAddress:
      type: object
      properties:
        Name: {type: string}
        Address: {type: string}
        Port: {type: integer, format: int64}
    nomad.ConsulGatewayProxy:
      type: object
      properties:
        ConnectTimeout: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        EnvoyGatewayBindTaggedAddresses: {type: boolean}
        EnvoyGatewayBindAddresses: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.ConsulGatewayBindAddress"}], nullable: true}}
        EnvoyGatewayNoDefaultBind: {type: boolean}
        EnvoyDNSDiscoveryType: {type: string}
        Config: {type: object, nullable: true, additionalProperties: {nullable: true}}
    nomad.ConsulGatewayTLSConfig:
      type: object
      properties:
        Enabled: {type: boolean}
        TLSMinVersion: {type: string}
        TLSMaxVersion: {type: string}
        CipherSuites: {type: array, nullable: true, items: {type: string}}
        SDS: {allOf: [{$ref: "#/components/schemas/nomad.ConsulGatewayTLSSDSConfig"}], nullable: true}
    nomad.ConsulGatewayTLSSDSConfig:
      type: object
      properties:
        ClusterName: {type: string}
        CertResource: {type: string}
    nomad.ConsulHTTPHeaderModifiers:
      type: object
      properties:
        Add: {type: object, nullable: true, additionalProperties: {type: string}}
        Set: {type: object, nullable: true, additionalProperties: {type: string}}
        Remove: {type: array, nullable: true, items: {type: string}}
    nomad.ConsulIngressConfigEntry:
      type: object
      properties:
        TLS: {allOf: [{$ref: "#/components/schemas/nomad.ConsulGatewayTLSConfig"}], nullable: true}
        Listeners: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.ConsulIngressListener"}], nullable: true}}
    nomad.ConsulIngressListener:
      type: object
      properties:
        Port: {type: integer, format: int64}
        Protocol: {type: string}
        Services: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.ConsulIngressService"}], nullable: true}}
    nomad.ConsulIngressService:
      type: object
      properties:
        Name: {type: string}
        Hosts: {type: array, nullable: true, items: {type: string}}
        TLS: {allOf: [{$ref: "#/components/schemas/nomad.ConsulGatewayTLSConfig"}], nullable: true}
        RequestHeaders: {allOf: [{$ref: "#/components/schemas/nomad.ConsulHTTPHeaderModifiers"}], nullable: true}
        ResponseHeaders: {allOf: [{$ref: "#/components/schemas/nomad.ConsulHTTPHeaderModifiers"}], nullable: true}
        MaxConnections: {type: integer, format: int64, minimum: 0, nullable: true}
        MaxPendingRequests: {type: integer, format: int64, minimum: 0, nullable: true}
        MaxConcurrentRequests: {type: integer, format: int64, minimum: 0, nullable: true}
    nomad.ConsulLinkedService:
      type: object
      properties:
        Name: {type: string}
        CAFile: {type: string}
        CertFile: {type: string}
        KeyFile: {type: string}
        SNI: {type: string}
    nomad.ConsulMeshConfigEntry:
      type: object
    nomad.ConsulMeshGateway:
      type: object
      properties:
        Mode: {type: string}
    nomad.ConsulProxy:
      type: object
      properties:
        LocalServiceAddress: {type: string}
        LocalServicePort: {type: integer, format: int64}
        Expose: {allOf: [{$ref: "#/components/schemas/nomad.ConsulExposeConfig"}], nullable: true}
        ExposeConfig: {allOf: [{$ref: "#/components/schemas/nomad.ConsulExposeConfig"}], nullable: true}
        Upstreams: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.ConsulUpstream"}], nullable: true}}
        TransparentProxy: {allOf: [{$ref: "#/components/schemas/nomad.ConsulTransparentProxy"}], nullable: true}
        Config: {type: object, nullable: true, additionalProperties: {nullable: true}}
    nomad.ConsulSidecarService:
      type: object
      properties:
        Tags: {type: array, nullable: true, items: {type: string}}
        Port: {type: string}
        Proxy: {allOf: [{$ref: "#/components/schemas/nomad.ConsulProxy"}], nullable: true}
        DisableDefaultTCPCheck: {type: boolean}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
    nomad.ConsulTerminatingConfigEntry:
      type: object
      properties:
        Services: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.ConsulLinkedService"}], nullable: true}}
    nomad.ConsulTransparentProxy:
      type: object
      properties:
        UID: {type: string}
        OutboundPort: {type: integer, format: int64, minimum: 0}
        ExcludeInboundPorts: {type: array, nullable: true, items: {type: string}}
        ExcludeOutboundPorts: {type: array, nullable: true, items: {type: integer, format: int64, minimum: 0}}
        ExcludeOutboundCIDRs: {type: array, nullable: true, items: {type: string}}
        ExcludeUIDs: {type: array, nullable: true, items: {type: string}}
        NoDNS: {type: boolean}
    nomad.ConsulUpstream:
      type: object
      properties:
        DestinationName: {type: string}
        DestinationNamespace: {type: string}
        DestinationPeer: {type: string}
        DestinationPartition: {type: string}
        DestinationType: {type: string}
        LocalBindPort: {type: integer, format: int64}
        Datacenter: {type: string}
        LocalBindAddress: {type: string}
        LocalBindSocketPath: {type: string}
        LocalBindSocketMode: {type: string}
        MeshGateway: {allOf: [{$ref: "#/components/schemas/nomad.ConsulMeshGateway"}], nullable: true}
        Config: {type: object, nullable: true, additionalProperties: {nullable: true}}
    nomad.CpuStats:
      type: object
      properties:
        SystemMode: {type: number}
        UserMode: {type: number}
        TotalTicks: {type: number}
        ThrottledPeriods: {type: integer, format: int64, minimum: 0}
        ThrottledTime: {type: integer, format: int64, minimum: 0}
        Percent: {type: number}
        Measured: {type: array, nullable: true, items: {type: string}}
    nomad.DNSConfig:
      type: object
      properties:
        Servers: {type: array, nullable: true, items: {type: string}}
        Searches: {type: array, nullable: true, items: {type: string}}
        Options: {type: array, nullable: true, items: {type: string}}
    nomad.DesiredTransition:
      type: object
      properties:
        Migrate: {type: boolean, nullable: true}
        Reschedule: {type: boolean, nullable: true}
        ForceReschedule: {type: boolean, nullable: true}
        NoShutdownDelay: {type: boolean, nullable: true}
        MigrateDisablePlacement: {type: boolean, nullable: true}
    nomad.DesiredUpdates:
      type: object
      properties:
        Ignore: {type: integer, format: int64, minimum: 0}
        Place: {type: integer, format: int64, minimum: 0}
        Migrate: {type: integer, format: int64, minimum: 0}
        Stop: {type: integer, format: int64, minimum: 0}
        InPlaceUpdate: {type: integer, format: int64, minimum: 0}
        DestructiveUpdate: {type: integer, format: int64, minimum: 0}
        Canary: {type: integer, format: int64, minimum: 0}
        Preemptions: {type: integer, format: int64, minimum: 0}
        Disconnect: {type: integer, format: int64, minimum: 0}
        Reconnect: {type: integer, format: int64, minimum: 0}
        RescheduleNow: {type: integer, format: int64, minimum: 0}
        RescheduleLater: {type: integer, format: int64, minimum: 0}
    nomad.DeviceGroupStats:
      type: object
      properties:
        Vendor: {type: string}
        Type: {type: string}
        Name: {type: string}
        InstanceStats: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.DeviceStats"}], nullable: true}}
    nomad.DeviceStats:
      type: object
      properties:
        Summary: {allOf: [{$ref: "#/components/schemas/nomad.StatValue"}], nullable: true}
        Stats: {allOf: [{$ref: "#/components/schemas/nomad.StatObject"}], nullable: true}
        Timestamp: {type: string, format: date-time}
    nomad.DisconnectStrategy:
      type: object
      properties:
        LostAfter: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        StopOnClientAfter: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        Replace: {type: boolean, nullable: true}
        Reconcile: {type: string, nullable: true}
    nomad.DispatchPayloadConfig:
      type: object
      properties:
        File: {type: string}
    nomad.DrainMetadata:
      type: object
      properties:
        StartedAt: {type: string, format: date-time}
        UpdatedAt: {type: string, format: date-time}
        Status: {type: string}
        AccessorID: {type: string}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
    nomad.DrainStrategy:
      type: object
      properties:
        Deadline: {type: integer, format: int64, x-unit: nanoseconds}
        IgnoreSystemJobs: {type: boolean}
        ForceDeadline: {type: string, format: date-time}
        StartedAt: {type: string, format: date-time}
    nomad.DriverInfo:
      type: object
      properties:
        Attributes: {type: object, nullable: true, additionalProperties: {type: string}}
        Detected: {type: boolean}
        Healthy: {type: boolean}
        HealthDescription: {type: string}
        UpdateTime: {type: string, format: date-time}
    nomad.EphemeralDisk:
      type: object
      properties:
        Sticky: {type: boolean, nullable: true}
        Migrate: {type: boolean, nullable: true}
        SizeMB: {type: integer, format: int64, nullable: true}
    nomad.Evaluation:
      type: object
      properties:
        ID: {type: string}
        Priority: {type: integer, format: int64}
        Type: {type: string}
        TriggeredBy: {type: string}
        Namespace: {type: string}
        JobID: {type: string}
        JobModifyIndex: {type: integer, format: int64, minimum: 0}
        NodeID: {type: string}
        NodeModifyIndex: {type: integer, format: int64, minimum: 0}
        DeploymentID: {type: string}
        Status: {type: string}
        StatusDescription: {type: string}
        Wait: {type: integer, format: int64, x-unit: nanoseconds}
        WaitUntil: {type: string, format: date-time}
        NextEval: {type: string}
        PreviousEval: {type: string}
        BlockedEval: {type: string}
        RelatedEvals: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.EvaluationStub"}], nullable: true}}
        FailedTGAllocs: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.AllocationMetric"}], nullable: true}}
        PlanAnnotations: {allOf: [{$ref: "#/components/schemas/nomad.PlanAnnotations"}], nullable: true}
        ClassEligibility: {type: object, nullable: true, additionalProperties: {type: boolean}}
        EscapedComputedClass: {type: boolean}
        QuotaLimitReached: {type: string}
        MissingNonNodeResources: {type: array, nullable: true, items: {type: string}}
        AnnotatePlan: {type: boolean}
        QueuedAllocations: {type: object, nullable: true, additionalProperties: {type: integer, format: int64}}
        SnapshotIndex: {type: integer, format: int64, minimum: 0}
        CreateIndex: {type: integer, format: int64, minimum: 0}
        ModifyIndex: {type: integer, format: int64, minimum: 0}
        CreateTime: {type: integer, format: int64}
        ModifyTime: {type: integer, format: int64}
    nomad.EvaluationStub:
      type: object
      properties:
        ID: {type: string}
        Priority: {type: integer, format: int64}
        Type: {type: string}
        TriggeredBy: {type: string}
        Namespace: {type: string}
        JobID: {type: string}
        NodeID: {type: string}
        DeploymentID: {type: string}
        Status: {type: string}
        StatusDescription: {type: string}
        WaitUntil: {type: string, format: date-time}
        NextEval: {type: string}
        PreviousEval: {type: string}
        BlockedEval: {type: string}
        CreateIndex: {type: integer, format: int64, minimum: 0}
        ModifyIndex: {type: integer, format: int64, minimum: 0}
        CreateTime: {type: integer, format: int64}
        ModifyTime: {type: integer, format: int64}
    nomad.FieldDiff:
      type: object
      properties:
        Type: {type: string}
        Name: {type: string}
        Old: {type: string}
        New: {type: string}
        Annotations: {type: array, nullable: true, items: {type: string}}
    nomad.GaugeValue:
      type: object
      properties:
        Name: {type: string}
        Value: {type: number}
        Labels: {type: object, nullable: true, additionalProperties: {type: string}}
    nomad.HostNetworkInfo:
      type: object
      properties:
        Name: {type: string}
        CIDR: {type: string}
        Interface: {type: string}
        ReservedPorts: {type: string}
    nomad.HostVolumeInfo:
      type: object
      properties:
        Path: {type: string}
        ReadOnly: {type: boolean}
        ID: {type: string}
    nomad.Job:
      type: object
      properties:
        Region: {type: string, nullable: true}
        Namespace: {type: string, nullable: true}
        ID: {type: string, nullable: true}
        Name: {type: string, nullable: true}
        Type: {type: string, nullable: true}
        Priority: {type: integer, format: int64, nullable: true}
        AllAtOnce: {type: boolean, nullable: true}
        Datacenters: {type: array, nullable: true, items: {type: string}}
        NodePool: {type: string, nullable: true}
        Constraints: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Constraint"}], nullable: true}}
        Affinities: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Affinity"}], nullable: true}}
        TaskGroups: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.TaskGroup"}], nullable: true}}
        Update: {allOf: [{$ref: "#/components/schemas/nomad.UpdateStrategy"}], nullable: true}
        Multiregion: {allOf: [{$ref: "#/components/schemas/nomad.Multiregion"}], nullable: true}
        Spreads: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Spread"}], nullable: true}}
        Periodic: {allOf: [{$ref: "#/components/schemas/nomad.PeriodicConfig"}], nullable: true}
        ParameterizedJob: {allOf: [{$ref: "#/components/schemas/nomad.ParameterizedJobConfig"}], nullable: true}
        Reschedule: {allOf: [{$ref: "#/components/schemas/nomad.ReschedulePolicy"}], nullable: true}
        Migrate: {allOf: [{$ref: "#/components/schemas/nomad.MigrateStrategy"}], nullable: true}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
        UI: {allOf: [{$ref: "#/components/schemas/nomad.JobUIConfig"}], nullable: true}
        Stop: {type: boolean, nullable: true}
        ParentID: {type: string, nullable: true}
        Dispatched: {type: boolean}
        DispatchIdempotencyToken: {type: string, nullable: true}
        Payload: {type: string, format: byte, nullable: true}
        ConsulNamespace: {type: string, nullable: true}
        VaultNamespace: {type: string, nullable: true}
        NomadTokenID: {type: string, nullable: true}
        Status: {type: string, nullable: true}
        StatusDescription: {type: string, nullable: true}
        Stable: {type: boolean, nullable: true}
        Version: {type: integer, format: int64, minimum: 0, nullable: true}
        SubmitTime: {type: integer, format: int64, nullable: true}
        CreateIndex: {type: integer, format: int64, minimum: 0, nullable: true}
        ModifyIndex: {type: integer, format: int64, minimum: 0, nullable: true}
        JobModifyIndex: {type: integer, format: int64, minimum: 0, nullable: true}
        VersionTag: {allOf: [{$ref: "#/components/schemas/nomad.JobVersionTag"}], nullable: true}
    nomad.JobChildrenSummary:
      type: object
      properties:
        Pending: {type: integer, format: int64}
        Running: {type: integer, format: int64}
        Dead: {type: integer, format: int64}
    nomad.JobDeregisterResponse:
      type: object
      properties:
        EvalID: {type: string}
        EvalCreateIndex: {type: integer, format: int64, minimum: 0}
        JobModifyIndex: {type: integer, format: int64, minimum: 0}
        LastIndex: {type: integer, format: int64, minimum: 0}
        LastContact: {type: integer, format: int64, x-unit: nanoseconds}
        KnownLeader: {type: boolean}
        RequestTime: {type: integer, format: int64, x-unit: nanoseconds}
        NextToken: {type: string}
    nomad.JobDiff:
      type: object
      properties:
        Type: {type: string}
        ID: {type: string}
        Fields: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.FieldDiff"}], nullable: true}}
        Objects: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.ObjectDiff"}], nullable: true}}
        TaskGroups: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.TaskGroupDiff"}], nullable: true}}
    nomad.JobDispatchRequest:
      type: object
      properties:
        JobID: {type: string}
        Payload: {type: string, format: byte, nullable: true}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
        IdPrefixTemplate: {type: string}
        Priority: {type: integer, format: int64}
    nomad.JobPlanResponse:
      type: object
      properties:
        JobModifyIndex: {type: integer, format: int64, minimum: 0}
        CreatedEvals: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Evaluation"}], nullable: true}}
        Diff: {allOf: [{$ref: "#/components/schemas/nomad.JobDiff"}], nullable: true}
        Annotations: {allOf: [{$ref: "#/components/schemas/nomad.PlanAnnotations"}], nullable: true}
        FailedTGAllocs: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.AllocationMetric"}], nullable: true}}
        NextPeriodicLaunch: {type: string, format: date-time}
        Warnings: {type: string}
    nomad.JobRegisterResponse:
      type: object
      properties:
        EvalID: {type: string}
        EvalCreateIndex: {type: integer, format: int64, minimum: 0}
        JobModifyIndex: {type: integer, format: int64, minimum: 0}
        Warnings: {type: string}
        LastIndex: {type: integer, format: int64, minimum: 0}
        LastContact: {type: integer, format: int64, x-unit: nanoseconds}
        KnownLeader: {type: boolean}
        RequestTime: {type: integer, format: int64, x-unit: nanoseconds}
        NextToken: {type: string}
    nomad.JobSummary:
      type: object
      properties:
        JobID: {type: string}
        Namespace: {type: string}
        Summary: {type: object, nullable: true, additionalProperties: {$ref: "#/components/schemas/nomad.TaskGroupSummary"}}
        Children: {allOf: [{$ref: "#/components/schemas/nomad.JobChildrenSummary"}], nullable: true}
        CreateIndex: {type: integer, format: int64, minimum: 0}
        ModifyIndex: {type: integer, format: int64, minimum: 0}
    nomad.JobUIConfig:
      type: object
      properties:
        Description: {type: string}
        Links: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.JobUILink"}], nullable: true}}
    nomad.JobUILink:
      type: object
      properties:
        Label: {type: string}
        URL: {type: string}
    nomad.JobValidateResponse:
      type: object
      properties:
        DriverConfigValidated: {type: boolean}
        ValidationErrors: {type: array, nullable: true, items: {type: string}}
        Error: {type: string}
        Warnings: {type: string}
    nomad.JobVersionTag:
      type: object
      properties:
        Name: {type: string}
        Description: {type: string}
        TaggedTime: {type: integer, format: int64}
    nomad.JobsParseRequest:
      type: object
      properties:
        JobHCL: {type: string}
        Variables: {type: string}
        Canonicalize: {type: boolean}
    nomad.LogConfig:
      type: object
      properties:
        MaxFiles: {type: integer, format: int64, nullable: true}
        MaxFileSizeMB: {type: integer, format: int64, nullable: true}
        Enabled: {type: boolean, nullable: true}
        Disabled: {type: boolean, nullable: true}
    nomad.MemoryStats:
      type: object
      properties:
        RSS: {type: integer, format: int64, minimum: 0}
        Cache: {type: integer, format: int64, minimum: 0}
        Swap: {type: integer, format: int64, minimum: 0}
        Usage: {type: integer, format: int64, minimum: 0}
        MaxUsage: {type: integer, format: int64, minimum: 0}
        KernelUsage: {type: integer, format: int64, minimum: 0}
        KernelMaxUsage: {type: integer, format: int64, minimum: 0}
        Measured: {type: array, nullable: true, items: {type: string}}
    nomad.MetricsSummary:
      type: object
      properties:
        Timestamp: {type: string}
        Gauges: {type: array, nullable: true, items: {$ref: "#/components/schemas/nomad.GaugeValue"}}
        Points: {type: array, nullable: true, items: {$ref: "#/components/schemas/nomad.PointValue"}}
        Counters: {type: array, nullable: true, items: {$ref: "#/components/schemas/nomad.SampledValue"}}
        Samples: {type: array, nullable: true, items: {$ref: "#/components/schemas/nomad.SampledValue"}}
    nomad.MigrateStrategy:
      type: object
      properties:
        MaxParallel: {type: integer, format: int64, nullable: true}
        HealthCheck: {type: string, nullable: true}
        MinHealthyTime: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        HealthyDeadline: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
    nomad.Multiregion:
      type: object
      properties:
        Strategy: {allOf: [{$ref: "#/components/schemas/nomad.MultiregionStrategy"}], nullable: true}
        Regions: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.MultiregionRegion"}], nullable: true}}
    nomad.MultiregionRegion:
      type: object
      properties:
        Name: {type: string}
        Count: {type: integer, format: int64, nullable: true}
        Datacenters: {type: array, nullable: true, items: {type: string}}
        NodePool: {type: string}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
    nomad.MultiregionStrategy:
      type: object
      properties:
        MaxParallel: {type: integer, format: int64, nullable: true}
        OnFailure: {type: string, nullable: true}
    nomad.NUMAResource:
      type: object
      properties:
        Affinity: {type: string}
        Devices: {type: array, nullable: true, items: {type: string}}
    nomad.Namespace:
      type: object
      properties:
        Name: {type: string}
        Description: {type: string}
        Quota: {type: string}
        Capabilities: {allOf: [{$ref: "#/components/schemas/nomad.NamespaceCapabilities"}], nullable: true}
        NodePoolConfiguration: {allOf: [{$ref: "#/components/schemas/nomad.NamespaceNodePoolConfiguration"}], nullable: true}
        VaultConfiguration: {allOf: [{$ref: "#/components/schemas/nomad.NamespaceVaultConfiguration"}], nullable: true}
        ConsulConfiguration: {allOf: [{$ref: "#/components/schemas/nomad.NamespaceConsulConfiguration"}], nullable: true}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
        CreateIndex: {type: integer, format: int64, minimum: 0}
        ModifyIndex: {type: integer, format: int64, minimum: 0}
        RequiredExtraClaims: {type: object, nullable: true, additionalProperties: {type: string}}
        OptionalExtraClaims: {type: object, nullable: true, additionalProperties: {type: string}}
    nomad.NamespaceCapabilities:
      type: object
      properties:
        EnabledTaskDrivers: {type: array, nullable: true, items: {type: string}}
        DisabledTaskDrivers: {type: array, nullable: true, items: {type: string}}
        EnabledNetworkModes: {type: array, nullable: true, items: {type: string}}
        DisabledNetworkModes: {type: array, nullable: true, items: {type: string}}
    nomad.NamespaceConsulConfiguration:
      type: object
      properties:
        Default: {type: string}
        Allowed: {type: array, nullable: true, items: {type: string}}
        Denied: {type: array, nullable: true, items: {type: string}}
    nomad.NamespaceNodePoolConfiguration:
      type: object
      properties:
        Default: {type: string}
        Allowed: {type: array, nullable: true, items: {type: string}}
        Denied: {type: array, nullable: true, items: {type: string}}
    nomad.NamespaceVaultConfiguration:
      type: object
      properties:
        Default: {type: string}
        Allowed: {type: array, nullable: true, items: {type: string}}
        Denied: {type: array, nullable: true, items: {type: string}}
    nomad.NetworkResource:
      type: object
      properties:
        Mode: {type: string}
        Device: {type: string}
        CIDR: {type: string}
        IP: {type: string}
        DNS: {allOf: [{$ref: "#/components/schemas/nomad.DNSConfig"}], nullable: true}
        ReservedPorts: {type: array, nullable: true, items: {$ref: "#/components/schemas/nomad.Port"}}
        DynamicPorts: {type: array, nullable: true, items: {$ref: "#/components/schemas/nomad.Port"}}
        Hostname: {type: string}
        MBits: {type: integer, format: int64, nullable: true}
        CNI: {allOf: [{$ref: "#/components/schemas/nomad.CNIConfig"}], nullable: true}
    nomad.Node:
      type: object
      properties:
        ID: {type: string}
        Datacenter: {type: string}
        Name: {type: string}
        HTTPAddr: {type: string}
        TLSEnabled: {type: boolean}
        Attributes: {type: object, nullable: true, additionalProperties: {type: string}}
        Resources: {allOf: [{$ref: "#/components/schemas/nomad.Resources"}], nullable: true}
        Reserved: {allOf: [{$ref: "#/components/schemas/nomad.Resources"}], nullable: true}
        NodeResources: {allOf: [{$ref: "#/components/schemas/nomad.NodeResources"}], nullable: true}
        ReservedResources: {allOf: [{$ref: "#/components/schemas/nomad.NodeReservedResources"}], nullable: true}
        Links: {type: object, nullable: true, additionalProperties: {type: string}}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
        NodeClass: {type: string}
        NodePool: {type: string}
        CgroupParent: {type: string}
        Drain: {type: boolean}
        DrainStrategy: {allOf: [{$ref: "#/components/schemas/nomad.DrainStrategy"}], nullable: true}
        SchedulingEligibility: {type: string}
        Status: {type: string}
        StatusDescription: {type: string}
        StatusUpdatedAt: {type: integer, format: int64}
        Events: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.NodeEvent"}], nullable: true}}
        Drivers: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.DriverInfo"}], nullable: true}}
        HostVolumes: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.HostVolumeInfo"}], nullable: true}}
        GCVolumesOnNodeGC: {type: boolean}
        HostNetworks: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.HostNetworkInfo"}], nullable: true}}
        CSIControllerPlugins: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.CSIInfo"}], nullable: true}}
        CSINodePlugins: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.CSIInfo"}], nullable: true}}
        LastDrain: {allOf: [{$ref: "#/components/schemas/nomad.DrainMetadata"}], nullable: true}
        CreateIndex: {type: integer, format: int64, minimum: 0}
        ModifyIndex: {type: integer, format: int64, minimum: 0}
        NodeMaxAllocs: {type: integer, format: int64}
    nomad.NodeCpuResources:
      type: object
      properties:
        CpuShares: {type: integer, format: int64}
        TotalCpuCores: {type: integer, format: int64, minimum: 0}
        ReservableCpuCores: {type: array, nullable: true, items: {type: integer, format: int64, minimum: 0}}
    nomad.NodeDevice:
      type: object
      properties:
        ID: {type: string}
        Healthy: {type: boolean}
        HealthDescription: {type: string}
        Locality: {allOf: [{$ref: "#/components/schemas/nomad.NodeDeviceLocality"}], nullable: true}
    nomad.NodeDeviceLocality:
      type: object
      properties:
        PciBusID: {type: string}
    nomad.NodeDeviceResource:
      type: object
      properties:
        Vendor: {type: string}
        Type: {type: string}
        Name: {type: string}
        Instances: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.NodeDevice"}], nullable: true}}
        Attributes: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.Attribute"}], nullable: true}}
    nomad.NodeDiskResources:
      type: object
      properties:
        DiskMB: {type: integer, format: int64}
    nomad.NodeEvent:
      type: object
      properties:
        Message: {type: string}
        Subsystem: {type: string}
        Details: {type: object, nullable: true, additionalProperties: {type: string}}
        Timestamp: {type: string, format: date-time}
        CreateIndex: {type: integer, format: int64, minimum: 0}
    nomad.NodeListStub:
      type: object
      properties:
        Address: {type: string}
        ID: {type: string}
        Attributes: {type: object, nullable: true, additionalProperties: {type: string}}
        Datacenter: {type: string}
        Name: {type: string}
        NodeClass: {type: string}
        NodePool: {type: string}
        Version: {type: string}
        Drain: {type: boolean}
        SchedulingEligibility: {type: string}
        Status: {type: string}
        StatusDescription: {type: string}
        Drivers: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.DriverInfo"}], nullable: true}}
        NodeResources: {allOf: [{$ref: "#/components/schemas/nomad.NodeResources"}], nullable: true}
        ReservedResources: {allOf: [{$ref: "#/components/schemas/nomad.NodeReservedResources"}], nullable: true}
        LastDrain: {allOf: [{$ref: "#/components/schemas/nomad.DrainMetadata"}], nullable: true}
        CreateIndex: {type: integer, format: int64, minimum: 0}
        ModifyIndex: {type: integer, format: int64, minimum: 0}
    nomad.NodeMemoryResources:
      type: object
      properties:
        MemoryMB: {type: integer, format: int64}
    nomad.NodePool:
      type: object
      properties:
        Name: {type: string}
        Description: {type: string}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
        NodeIdentityTTL: {type: string}
        SchedulerConfiguration: {allOf: [{$ref: "#/components/schemas/nomad.NodePoolSchedulerConfiguration"}], nullable: true}
        CreateIndex: {type: integer, format: int64, minimum: 0}
        ModifyIndex: {type: integer, format: int64, minimum: 0}
    nomad.NodePoolSchedulerConfiguration:
      type: object
      properties:
        SchedulerAlgorithm: {type: string}
        MemoryOversubscriptionEnabled: {type: boolean, nullable: true}
    nomad.NodeReservedCpuResources:
      type: object
      properties:
        CpuShares: {type: integer, format: int64, minimum: 0}
    nomad.NodeReservedDiskResources:
      type: object
      properties:
        DiskMB: {type: integer, format: int64, minimum: 0}
    nomad.NodeReservedMemoryResources:
      type: object
      properties:
        MemoryMB: {type: integer, format: int64, minimum: 0}
    nomad.NodeReservedNetworkResources:
      type: object
      properties:
        ReservedHostPorts: {type: string}
    nomad.NodeReservedResources:
      type: object
      properties:
        Cpu: {$ref: "#/components/schemas/nomad.NodeReservedCpuResources"}
        Memory: {$ref: "#/components/schemas/nomad.NodeReservedMemoryResources"}
        Disk: {$ref: "#/components/schemas/nomad.NodeReservedDiskResources"}
        Networks: {$ref: "#/components/schemas/nomad.NodeReservedNetworkResources"}
    nomad.NodeResources:
      type: object
      properties:
        Cpu: {$ref: "#/components/schemas/nomad.NodeCpuResources"}
        Memory: {$ref: "#/components/schemas/nomad.NodeMemoryResources"}
        Disk: {$ref: "#/components/schemas/nomad.NodeDiskResources"}
        Networks: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.NetworkResource"}], nullable: true}}
        Devices: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.NodeDeviceResource"}], nullable: true}}
        MinDynamicPort: {type: integer, format: int64}
        MaxDynamicPort: {type: integer, format: int64}
    nomad.NodeScoreMeta:
      type: object
      properties:
        NodeID: {type: string}
        Scores: {type: object, nullable: true, additionalProperties: {type: number}}
        NormScore: {type: number}
    nomad.ObjectDiff:
      type: object
      properties:
        Type: {type: string}
        Name: {type: string}
        Fields: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.FieldDiff"}], nullable: true}}
        Objects: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.ObjectDiff"}], nullable: true}}
    nomad.ParameterizedJobConfig:
      type: object
      properties:
        Payload: {type: string}
        MetaRequired: {type: array, nullable: true, items: {type: string}}
        MetaOptional: {type: array, nullable: true, items: {type: string}}
    nomad.PeriodicConfig:
      type: object
      properties:
        Enabled: {type: boolean, nullable: true}
        Spec: {type: string, nullable: true}
        Specs: {type: array, nullable: true, items: {type: string}}
        SpecType: {type: string, nullable: true}
        ProhibitOverlap: {type: boolean, nullable: true}
        TimeZone: {type: string, nullable: true}
    nomad.PlanAnnotations:
      type: object
      properties:
        DesiredTGUpdates: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.DesiredUpdates"}], nullable: true}}
        PreemptedAllocs: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.AllocationListStub"}], nullable: true}}
    nomad.PointValue:
      type: object
      properties:
        Name: {type: string}
        Points: {type: array, nullable: true, items: {type: number}}
    nomad.Port:
      type: object
      properties:
        Label: {type: string}
        Value: {type: integer, format: int64}
        To: {type: integer, format: int64}
        HostNetwork: {type: string}
        IgnoreCollision: {type: boolean}
    nomad.PortMapping:
      type: object
      properties:
        Label: {type: string}
        Value: {type: integer, format: int64}
        To: {type: integer, format: int64}
        HostIP: {type: string}
    nomad.RaftConfiguration:
      type: object
      properties:
        Servers: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.RaftServer"}], nullable: true}}
        Index: {type: integer, format: int64, minimum: 0}
    nomad.RaftServer:
      type: object
      properties:
        ID: {type: string}
        Node: {type: string}
        Address: {type: string}
        Leader: {type: boolean}
        Voter: {type: boolean}
        RaftProtocol: {type: string}
    nomad.RequestedDevice:
      type: object
      properties:
        Name: {type: string}
        Count: {type: integer, format: int64, minimum: 0, nullable: true}
        Constraints: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Constraint"}], nullable: true}}
        Affinities: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Affinity"}], nullable: true}}
    nomad.RescheduleEvent:
      type: object
      properties:
        RescheduleTime: {type: integer, format: int64}
        PrevAllocID: {type: string}
        PrevNodeID: {type: string}
    nomad.ReschedulePolicy:
      type: object
      properties:
        Attempts: {type: integer, format: int64, nullable: true}
        Interval: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        Delay: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        DelayFunction: {type: string, nullable: true}
        MaxDelay: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        Unlimited: {type: boolean, nullable: true}
    nomad.RescheduleTracker:
      type: object
      properties:
        Events: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.RescheduleEvent"}], nullable: true}}
        LastReschedule: {type: string}
    nomad.ResourceUsage:
      type: object
      properties:
        MemoryStats: {allOf: [{$ref: "#/components/schemas/nomad.MemoryStats"}], nullable: true}
        CpuStats: {allOf: [{$ref: "#/components/schemas/nomad.CpuStats"}], nullable: true}
        DeviceStats: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.DeviceGroupStats"}], nullable: true}}
    nomad.Resources:
      type: object
      properties:
        CPU: {type: integer, format: int64, nullable: true}
        Cores: {type: integer, format: int64, nullable: true}
        MemoryMB: {type: integer, format: int64, nullable: true}
        MemoryMaxMB: {type: integer, format: int64, nullable: true}
        DiskMB: {type: integer, format: int64, nullable: true}
        Networks: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.NetworkResource"}], nullable: true}}
        Devices: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.RequestedDevice"}], nullable: true}}
        NUMA: {allOf: [{$ref: "#/components/schemas/nomad.NUMAResource"}], nullable: true}
        SecretsMB: {type: integer, format: int64, nullable: true}
        IOPS: {type: integer, format: int64, nullable: true}
    nomad.RestartPolicy:
      type: object
      properties:
        Interval: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        Attempts: {type: integer, format: int64, nullable: true}
        Delay: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        Mode: {type: string, nullable: true}
        RenderTemplates: {type: boolean, nullable: true}
    nomad.SampledValue:
      type: object
      properties:
        Name: {type: string}
        Count: {type: integer, format: int64}
        Rate: {type: number}
        Sum: {type: number}
        Min: {type: number}
        Max: {type: number}
        Mean: {type: number}
        Stddev: {type: number}
        Labels: {type: object, nullable: true, additionalProperties: {type: string}}
    nomad.ScalingPolicy:
      type: object
      properties:
        Min: {type: integer, format: int64, nullable: true}
        Max: {type: integer, format: int64, nullable: true}
        Policy: {type: object, nullable: true, additionalProperties: {nullable: true}}
        Enabled: {type: boolean, nullable: true}
        Type: {type: string}
        ID: {type: string}
        Namespace: {type: string}
        Target: {type: object, nullable: true, additionalProperties: {type: string}}
        CreateIndex: {type: integer, format: int64, minimum: 0}
        ModifyIndex: {type: integer, format: int64, minimum: 0}
    nomad.Secret:
      type: object
      properties:
        Name: {type: string}
        Provider: {type: string}
        Path: {type: string}
        Config: {type: object, nullable: true, additionalProperties: {nullable: true}}
        Env: {type: object, nullable: true, additionalProperties: {type: string}}
    nomad.ServerMembers:
      type: object
      properties:
        ServerName: {type: string}
        ServerRegion: {type: string}
        ServerDC: {type: string}
        Members: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.AgentMember"}], nullable: true}}
    nomad.Service:
      type: object
      properties:
        Name: {type: string}
        Tags: {type: array, nullable: true, items: {type: string}}
        CanaryTags: {type: array, nullable: true, items: {type: string}}
        EnableTagOverride: {type: boolean}
        PortLabel: {type: string}
        AddressMode: {type: string}
        Address: {type: string}
        Checks: {type: array, nullable: true, items: {$ref: "#/components/schemas/nomad.ServiceCheck"}}
        CheckRestart: {allOf: [{$ref: "#/components/schemas/nomad.CheckRestart"}], nullable: true}
        Connect: {allOf: [{$ref: "#/components/schemas/nomad.ConsulConnect"}], nullable: true}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
        CanaryMeta: {type: object, nullable: true, additionalProperties: {type: string}}
        TaggedAddresses: {type: object, nullable: true, additionalProperties: {type: string}}
        TaskName: {type: string}
        OnUpdate: {type: string}
        Identity: {allOf: [{$ref: "#/components/schemas/nomad.WorkloadIdentity"}], nullable: true}
        Weights: {allOf: [{$ref: "#/components/schemas/nomad.ServiceWeights"}], nullable: true}
        Provider: {type: string}
        Cluster: {type: string}
        Kind: {type: string}
    nomad.ServiceCheck:
      type: object
      properties:
        Name: {type: string}
        Type: {type: string}
        Command: {type: string}
        Args: {type: array, nullable: true, items: {type: string}}
        Path: {type: string}
        Protocol: {type: string}
        PortLabel: {type: string}
        Expose: {type: boolean}
        AddressMode: {type: string}
        Advertise: {type: string}
        Interval: {type: integer, format: int64, x-unit: nanoseconds}
        Timeout: {type: integer, format: int64, x-unit: nanoseconds}
        InitialStatus: {type: string}
        Notes: {type: string}
        TLSServerName: {type: string}
        TLSSkipVerify: {type: boolean}
        Header: {type: object, nullable: true, additionalProperties: {type: array, nullable: true, items: {type: string}}}
        Method: {type: string}
        CheckRestart: {allOf: [{$ref: "#/components/schemas/nomad.CheckRestart"}], nullable: true}
        GRPCService: {type: string}
        GRPCUseTLS: {type: boolean}
        TaskName: {type: string}
        SuccessBeforePassing: {type: integer, format: int64}
        FailuresBeforeCritical: {type: integer, format: int64}
        FailuresBeforeWarning: {type: integer, format: int64}
        Body: {type: string}
        OnUpdate: {type: string}
    nomad.ServiceWeights:
      type: object
      properties:
        Passing: {type: integer, format: int64}
        Warning: {type: integer, format: int64}
    nomad.SidecarTask:
      type: object
      properties:
        Name: {type: string}
        Driver: {type: string}
        User: {type: string}
        Config: {type: object, nullable: true, additionalProperties: {nullable: true}}
        Env: {type: object, nullable: true, additionalProperties: {type: string}}
        Resources: {allOf: [{$ref: "#/components/schemas/nomad.Resources"}], nullable: true}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
        KillTimeout: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        LogConfig: {allOf: [{$ref: "#/components/schemas/nomad.LogConfig"}], nullable: true}
        ShutdownDelay: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        KillSignal: {type: string}
        VolumeMounts: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.VolumeMount"}], nullable: true}}
        Identities: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.WorkloadIdentity"}], nullable: true}}
    nomad.Spread:
      type: object
      properties:
        Attribute: {type: string}
        Weight: {type: integer, format: int64, nullable: true}
        SpreadTarget: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.SpreadTarget"}], nullable: true}}
    nomad.SpreadTarget:
      type: object
      properties:
        Value: {type: string}
        Percent: {type: integer, format: int64, minimum: 0}
    nomad.StatObject:
      type: object
      properties:
        Nested: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.StatObject"}], nullable: true}}
        Attributes: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.StatValue"}], nullable: true}}
    nomad.StatValue:
      type: object
      properties:
        FloatNumeratorVal: {type: number, nullable: true}
        FloatDenominatorVal: {type: number, nullable: true}
        IntNumeratorVal: {type: integer, format: int64, nullable: true}
        IntDenominatorVal: {type: integer, format: int64, nullable: true}
        StringVal: {type: string, nullable: true}
        BoolVal: {type: boolean, nullable: true}
        Unit: {type: string}
        Desc: {type: string}
    nomad.Task:
      type: object
      properties:
        Name: {type: string}
        Driver: {type: string}
        User: {type: string}
        Lifecycle: {allOf: [{$ref: "#/components/schemas/nomad.TaskLifecycle"}], nullable: true}
        Config: {type: object, nullable: true, additionalProperties: {nullable: true}}
        Constraints: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Constraint"}], nullable: true}}
        Affinities: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Affinity"}], nullable: true}}
        Env: {type: object, nullable: true, additionalProperties: {type: string}}
        Services: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Service"}], nullable: true}}
        Resources: {allOf: [{$ref: "#/components/schemas/nomad.Resources"}], nullable: true}
        RestartPolicy: {allOf: [{$ref: "#/components/schemas/nomad.RestartPolicy"}], nullable: true}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
        KillTimeout: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        LogConfig: {allOf: [{$ref: "#/components/schemas/nomad.LogConfig"}], nullable: true}
        Artifacts: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.TaskArtifact"}], nullable: true}}
        Vault: {allOf: [{$ref: "#/components/schemas/nomad.Vault"}], nullable: true}
        Consul: {allOf: [{$ref: "#/components/schemas/nomad.Consul"}], nullable: true}
        Templates: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Template"}], nullable: true}}
        DispatchPayload: {allOf: [{$ref: "#/components/schemas/nomad.DispatchPayloadConfig"}], nullable: true}
        VolumeMounts: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.VolumeMount"}], nullable: true}}
        CSIPluginConfig: {allOf: [{$ref: "#/components/schemas/nomad.TaskCSIPluginConfig"}], nullable: true}
        Leader: {type: boolean}
        ShutdownDelay: {type: integer, format: int64, x-unit: nanoseconds}
        KillSignal: {type: string}
        Kind: {type: string}
        ScalingPolicies: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.ScalingPolicy"}], nullable: true}}
        Secrets: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Secret"}], nullable: true}}
        Identity: {allOf: [{$ref: "#/components/schemas/nomad.WorkloadIdentity"}], nullable: true}
        Identities: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.WorkloadIdentity"}], nullable: true}}
        Actions: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Action"}], nullable: true}}
        Schedule: {allOf: [{$ref: "#/components/schemas/nomad.TaskSchedule"}], nullable: true}
    nomad.TaskArtifact:
      type: object
      properties:
        GetterSource: {type: string, nullable: true}
        GetterOptions: {type: object, nullable: true, additionalProperties: {type: string}}
        GetterHeaders: {type: object, nullable: true, additionalProperties: {type: string}}
        GetterMode: {type: string, nullable: true}
        GetterInsecure: {type: boolean, nullable: true}
        RelativeDest: {type: string, nullable: true}
        Chown: {type: boolean}
    nomad.TaskCSIPluginConfig:
      type: object
      properties:
        ID: {type: string}
        Type: {type: string}
        MountDir: {type: string}
        StagePublishBaseDir: {type: string}
        HealthTimeout: {type: integer, format: int64, x-unit: nanoseconds}
    nomad.TaskDiff:
      type: object
      properties:
        Type: {type: string}
        Name: {type: string}
        Fields: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.FieldDiff"}], nullable: true}}
        Objects: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.ObjectDiff"}], nullable: true}}
        Annotations: {type: array, nullable: true, items: {type: string}}
    nomad.TaskEvent:
      type: object
      properties:
        Type: {type: string}
        Time: {type: integer, format: int64}
        DisplayMessage: {type: string}
        Details: {type: object, nullable: true, additionalProperties: {type: string}}
        Message: {type: string}
        FailsTask: {type: boolean}
        RestartReason: {type: string}
        SetupError: {type: string}
        DriverError: {type: string}
        DriverMessage: {type: string}
        ExitCode: {type: integer, format: int64}
        Signal: {type: integer, format: int64}
        KillReason: {type: string}
        KillTimeout: {type: integer, format: int64, x-unit: nanoseconds}
        KillError: {type: string}
        StartDelay: {type: integer, format: int64}
        DownloadError: {type: string}
        ValidationError: {type: string}
        DiskLimit: {type: integer, format: int64}
        DiskSize: {type: integer, format: int64}
        FailedSibling: {type: string}
        VaultError: {type: string}
        TaskSignalReason: {type: string}
        TaskSignal: {type: string}
        GenericSource: {type: string}
    nomad.TaskGroup:
      type: object
      properties:
        Name: {type: string, nullable: true}
        Count: {type: integer, format: int64, nullable: true}
        Constraints: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Constraint"}], nullable: true}}
        Affinities: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Affinity"}], nullable: true}}
        Tasks: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Task"}], nullable: true}}
        Spreads: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Spread"}], nullable: true}}
        Volumes: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.VolumeRequest"}], nullable: true}}
        RestartPolicy: {allOf: [{$ref: "#/components/schemas/nomad.RestartPolicy"}], nullable: true}
        Disconnect: {allOf: [{$ref: "#/components/schemas/nomad.DisconnectStrategy"}], nullable: true}
        ReschedulePolicy: {allOf: [{$ref: "#/components/schemas/nomad.ReschedulePolicy"}], nullable: true}
        EphemeralDisk: {allOf: [{$ref: "#/components/schemas/nomad.EphemeralDisk"}], nullable: true}
        Update: {allOf: [{$ref: "#/components/schemas/nomad.UpdateStrategy"}], nullable: true}
        Migrate: {allOf: [{$ref: "#/components/schemas/nomad.MigrateStrategy"}], nullable: true}
        Networks: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.NetworkResource"}], nullable: true}}
        Meta: {type: object, nullable: true, additionalProperties: {type: string}}
        Services: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.Service"}], nullable: true}}
        ShutdownDelay: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        MaxRunDuration: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        StopAfterClientDisconnect: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        MaxClientDisconnect: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        Scaling: {allOf: [{$ref: "#/components/schemas/nomad.ScalingPolicy"}], nullable: true}
        Consul: {allOf: [{$ref: "#/components/schemas/nomad.Consul"}], nullable: true}
        PreventRescheduleOnLost: {type: boolean, nullable: true}
    nomad.TaskGroupDiff:
      type: object
      properties:
        Type: {type: string}
        Name: {type: string}
        Fields: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.FieldDiff"}], nullable: true}}
        Objects: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.ObjectDiff"}], nullable: true}}
        Tasks: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.TaskDiff"}], nullable: true}}
        Updates: {type: object, nullable: true, additionalProperties: {type: integer, format: int64, minimum: 0}}
    nomad.TaskGroupSummary:
      type: object
      properties:
        Queued: {type: integer, format: int64}
        Complete: {type: integer, format: int64}
        Failed: {type: integer, format: int64}
        Running: {type: integer, format: int64}
        Starting: {type: integer, format: int64}
        Lost: {type: integer, format: int64}
        Unknown: {type: integer, format: int64}
    nomad.TaskLifecycle:
      type: object
      properties:
        Hook: {type: string}
        Sidecar: {type: boolean}
    nomad.TaskResourceUsage:
      type: object
      properties:
        ResourceUsage: {allOf: [{$ref: "#/components/schemas/nomad.ResourceUsage"}], nullable: true}
        Timestamp: {type: integer, format: int64}
        Pids: {type: object, nullable: true, additionalProperties: {allOf: [{$ref: "#/components/schemas/nomad.ResourceUsage"}], nullable: true}}
    nomad.TaskSchedule:
      type: object
      properties:
        Cron: {allOf: [{$ref: "#/components/schemas/nomad.TaskScheduleCron"}], nullable: true}
    nomad.TaskScheduleCron:
      type: object
      properties:
        Start: {type: string}
        End: {type: string}
        Timezone: {type: string}
    nomad.TaskState:
      type: object
      properties:
        State: {type: string}
        Failed: {type: boolean}
        Restarts: {type: integer, format: int64, minimum: 0}
        LastRestart: {type: string, format: date-time}
        StartedAt: {type: string, format: date-time}
        FinishedAt: {type: string, format: date-time}
        Events: {type: array, nullable: true, items: {allOf: [{$ref: "#/components/schemas/nomad.TaskEvent"}], nullable: true}}
    nomad.Template:
      type: object
      properties:
        SourcePath: {type: string, nullable: true}
        DestPath: {type: string, nullable: true}
        EmbeddedTmpl: {type: string, nullable: true}
        ChangeMode: {type: string, nullable: true}
        ChangeScript: {allOf: [{$ref: "#/components/schemas/nomad.ChangeScript"}], nullable: true}
        ChangeSignal: {type: string, nullable: true}
        Once: {type: boolean, nullable: true}
        Splay: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        Perms: {type: string, nullable: true}
        Uid: {type: integer, format: int64, nullable: true}
        Gid: {type: integer, format: int64, nullable: true}
        LeftDelim: {type: string, nullable: true}
        RightDelim: {type: string, nullable: true}
        Envvars: {type: boolean, nullable: true}
        VaultGrace: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        Wait: {allOf: [{$ref: "#/components/schemas/nomad.WaitConfig"}], nullable: true}
        ErrMissingKey: {type: boolean, nullable: true}
    nomad.UpdateStrategy:
      type: object
      properties:
        Stagger: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        MaxParallel: {type: integer, format: int64, nullable: true}
        HealthCheck: {type: string, nullable: true}
        MinHealthyTime: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        HealthyDeadline: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        ProgressDeadline: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        Canary: {type: integer, format: int64, nullable: true}
        AutoRevert: {type: boolean, nullable: true}
        AutoPromote: {type: boolean, nullable: true}
    nomad.Vault:
      type: object
      properties:
        Policies: {type: array, nullable: true, items: {type: string}}
        Role: {type: string}
        Namespace: {type: string, nullable: true}
        Cluster: {type: string}
        Env: {type: boolean, nullable: true}
        DisableFile: {type: boolean, nullable: true}
        ChangeMode: {type: string, nullable: true}
        ChangeSignal: {type: string, nullable: true}
        AllowTokenExpiration: {type: boolean, nullable: true}
    nomad.VolumeMount:
      type: object
      properties:
        Volume: {type: string, nullable: true}
        Destination: {type: string, nullable: true}
        ReadOnly: {type: boolean, nullable: true}
        PropagationMode: {type: string, nullable: true}
        SELinuxLabel: {type: string, nullable: true}
    nomad.VolumeRequest:
      type: object
      properties:
        Name: {type: string}
        Type: {type: string}
        Source: {type: string}
        ReadOnly: {type: boolean}
        Sticky: {type: boolean}
        AccessMode: {type: string}
        AttachmentMode: {type: string}
        MountOptions: {allOf: [{$ref: "#/components/schemas/nomad.CSIMountOptions"}], nullable: true}
        PerAlloc: {type: boolean}
    nomad.WaitConfig:
      type: object
      properties:
        Min: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
        Max: {type: integer, format: int64, x-unit: nanoseconds, nullable: true}
    nomad.WorkloadIdentity:
      type: object
      properties:
        Name: {type: string}
        Audience: {type: array, nullable: true, items: {type: string}}
        ChangeMode: {type: string}
        ChangeSignal: {type: string}
        Env: {type: boolean}
        File: {type: boolean}
        Filepath: {type: string}
        ServiceName: {type: string}
        TTL: {type: integer, format: int64, x-unit: nanoseconds}
        ExtraClaims: {type: array, nullable: true, items: {type: string}}
