# Sample a case with NIMBLE's default samplers. See __init__.py for the arguments and the files.
suppressPackageStartupMessages(library(nimble))

arguments <- commandArgs(trailingOnly = TRUE)
warm_up <- as.integer(arguments[2])
iterations <- as.integer(arguments[3])
set.seed(as.integer(arguments[4]))
monitors <- arguments[-(1:4)]

read_dump <- function(path) {
  values <- new.env()
  sys.source(path, values)
  as.list(values)
}

model <- readBUGSmodel(arguments[1], data = read_dump("data.R"), inits = read_dump("inits.R"), dir = "")
mcmc <- buildMCMC(configureMCMC(model, monitors = unique(sub("\\[.*", "", monitors))))
compiled <- compileNimble(model, mcmc)$mcmc

compiled$run(warm_up, progressBar = FALSE)
# NIMBLE's random walks mix slowly but step fast, so a run of the case's length would give a rough ESS.
time <- system.time(compiled$run(5 * iterations, reset = FALSE, resetMV = TRUE, progressBar = FALSE))

write.csv(as.matrix(compiled$mvSamples), "draws.csv", row.names = FALSE)
cat(time[["elapsed"]], time[["user.self"]] + time[["sys.self"]], "\n", file = "seconds.txt")
