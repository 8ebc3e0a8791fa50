# Time the R counterpart of a feature. The arguments are its size, its set-up, the call to time,
# and the limits on repeating it, as in _measure.
suppressPackageStartupMessages(library(rjags))

# As autoregressive_draws in inputs.py.
draws <- function(scalars, length = 1000) {
  chain <- function() {
    values <- matrix(stats::filter(rnorm(length * scalars), 0.5, "recursive"), length)
    colnames(values) <- sprintf("x[%d]", seq_len(scalars))
    mcmc(values)
  }
  mcmc.list(replicate(4, chain(), simplify = FALSE))
}

read_dump <- function(path) {
  values <- new.env()
  sys.source(path, values)
  as.list(values)
}

build <- function(data, chains = 1, adapt = 0) {
  jags.model("model.bug", data, n.chains = chains, n.adapt = adapt, quiet = TRUE)
}

arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[1])
options(jags.pb = "none")
times <- NULL
begun <- proc.time()[["elapsed"]]
for (attempt in seq_len(as.integer(arguments[4]))) {
  eval(parse(text = arguments[2]))
  time <- system.time(eval(parse(text = arguments[3])))
  times <- rbind(times, c(time[["elapsed"]], sum(time[names(time) != "elapsed"], na.rm = TRUE)))
  if (proc.time()[["elapsed"]] - begun > as.numeric(arguments[5])) break
}
cat(apply(times, 2, min), "\n", file = "seconds.txt")
