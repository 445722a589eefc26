-- One row per stretch of a pod's life with one node and size. A finished pod has no further row.
CREATE TABLE main.pods (
    cluster VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    workload_kind VARCHAR NOT NULL,
    workload VARCHAR NOT NULL,
    pod VARCHAR NOT NULL,
    uid VARCHAR,  -- Tells apart pods that had the same name.
    owner VARCHAR,  -- The name of the direct owner, such as a ReplicaSet or a Job.
    node VARCHAR,  -- The node it was bound to; NULL while it waited for one.
    start_time TIMESTAMPTZ NOT NULL,  -- When the stretch began.
    end_time TIMESTAMPTZ,  -- When it ended, not included; NULL if it lasts to the end of history.
    cpu_request_cores DOUBLE,  -- The scheduler's effective request, with sidecars, init containers and overhead. NULL if unknown.
    memory_request_bytes BIGINT,  -- The scheduler's effective request. NULL if unknown.
    gpu_request DOUBLE,  -- GPUs requested.
    labels JSON,  -- An object of the labels that are known.
    annotations JSON,  -- An object of the annotations that steer autoscalers.
    tolerations JSON,  -- An array, as in the pod's spec.
    constraints JSON,  -- An object with the known ones of nodeSelector, affinity, topologySpreadConstraints, priority, priorityClassName, hostPorts, localVolumes and claims.
    owner_kind VARCHAR,  -- The kind of the direct owner.
    workload_guessed BOOLEAN,  -- True if the workload was guessed from a name, because no source gave the owner.
    ready_time TIMESTAMPTZ,  -- When the pod first became Ready.
    resize_status VARCHAR,  -- Deferred, Infeasible or InProgress, where the API server showed an in-place resize.
    start_clipped BOOLEAN,  -- True if it was already there when observation began, so that start_time is no real start.
    end_clipped BOOLEAN,  -- True if it was still there when observation ended, so that end_time is no real end.
    source VARCHAR NOT NULL  -- Where the row came from: prometheus, kubernetes or import.
);
CREATE TABLE _store.pods AS SELECT * EXCLUDE (cluster) FROM main.pods;
