# Workers on an NVIDIA GPU: `deploy/up --gpu`. It needs the NVIDIA Container Toolkit.
services:
  worker:
    build:
      target: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu, compute, utility, video]
