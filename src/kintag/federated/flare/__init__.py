"""The link between a coordinator and its sites, on NVFlare. It carries bytes and nothing else."""
