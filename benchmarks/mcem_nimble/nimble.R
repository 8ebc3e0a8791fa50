# NIMBLE's buildMCEM, with its default settings, on the pump and seeds models of models/.
# From the root of the project: Rscript nimble.R SEEDS MODEL... Prints a CSV row for each run; compilation is not timed.
suppressMessages(library(nimble))
nimbleOptions(verbose = FALSE)

# NIMBLE's documented hook for the standard error of a mean. Its default calls the package mcmcse for the same method,
# overlapping batch means.
MCEM_mcse <- function(samples, m) {
  size <- floor(sqrt(m))
  means <- diff(c(0, cumsum(samples - mean(samples))), lag = size) / size
  sqrt(size * sum(means^2) / ((m - size) * (m - size + 1)))
}

pump <- read.csv("models/pump.csv")
seeds <- read.csv("models/seeds.csv")
cases <- list(
  pump = list(
    code = nimbleCode({
      for (i in 1:N) {
        theta[i] ~ dgamma(alpha, beta)
        x[i] ~ dpois(theta[i] * t[i])
      }
      alpha ~ dexp(1)
      beta ~ dgamma(0.1, 1)
    }),
    constants = list(N = nrow(pump), t = pump$t), data = list(x = pump$x),
    start = list(alpha = 1, beta = 1), latent = list(theta = rep(0.1, nrow(pump)))
  ),
  seeds = list(
    code = nimbleCode({
      for (i in 1:N) {
        u[i] ~ dnorm(0, sd = sigma)
        logit(p[i]) <- a0 + a1 * x1[i] + a2 * x2[i] + a12 * x1[i] * x2[i] + u[i]
        r[i] ~ dbin(p[i], n[i])
      }
      a0 ~ dnorm(0, 1e-4)
      a1 ~ dnorm(0, 1e-4)
      a2 ~ dnorm(0, 1e-4)
      a12 ~ dnorm(0, 1e-4)
      sigma ~ dunif(0, 10)
    }),
    constants = list(N = nrow(seeds), n = seeds$n, x1 = seeds$x1, x2 = seeds$x2), data = list(r = seeds$r),
    start = list(a0 = 0, a1 = 0, a2 = 0, a12 = 0, sigma = 1), latent = list(u = rep(0, nrow(seeds)))
  )
)

arguments <- commandArgs(trailingOnly = TRUE)
for (name in arguments[-1]) {
  case <- cases[[name]]
  inits <- c(case$start, case$latent)
  model <- nimbleModel(case$code, case$constants, case$data, inits, buildDerivs = TRUE)
  mcem <- buildMCEM(model, names(case$start), names(case$latent), control = list(verbose = FALSE, MCMCprogressBar = FALSE))
  compiled_model <- compileNimble(model)
  compiled <- compileNimble(mcem, project = model)
  for (seed in seq_len(as.integer(arguments[1]))) {
    set.seed(seed)
    compiled_model$setInits(inits)
    compiled_model$calculate()
    time <- system.time(fit <- compiled$findMLE(unlist(case$start)))
    cat("result", name, seed, time[["elapsed"]], time[["user.self"]] + time[["sys.self"]], fit$par, sep = ",")
    cat("\n")
  }
}
