"""The command language of the `jags` console."""
