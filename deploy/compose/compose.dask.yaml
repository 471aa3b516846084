# Adds Dask workers: docker compose -f compose.yaml -f compose.dask.yaml up -d
# Whoever reaches a Dask port can run code, so only the server shares their network.
x-dask: &dask
  image: pickwise
  pull_policy: never
  entrypoint: [dask]
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [dask]

services:
  pickwise:
    environment:
      PICKWISE_DASK_SCHEDULER: tcp://dask-scheduler:8786
    networks: [dask]
    depends_on: [dask-scheduler]

  dask-scheduler:
    <<: *dask
    # A network with no way out has no default route for Dask to find its address by.
    command: [scheduler, --host, dask-scheduler, --port, "8786", --no-dashboard]

  dask-worker:
    <<: *dask
    command: [worker, "tcp://dask-scheduler:8786", --nthreads, "1", --memory-limit, "${DASK_MEMORY:-4GB}", --no-dashboard]
    volumes: ["data:/data"]
    depends_on: [dask-scheduler]
    deploy:
      replicas: ${DASK_WORKERS:-2}

networks:
  dask: {internal: true}
