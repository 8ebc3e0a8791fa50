"""Updates that leave the posterior invariant. Each sampler says where it is exact, and writes its own rows."""
