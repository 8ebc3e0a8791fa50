# Records what R's coda says of some draws. From this folder: Rscript record_r_figures.R
# The draws come from an integer recurrence, which test_against_r.py repeats exactly.
library(coda)

make_run <- function(n_chains, n_draws, start, thin) {
  state <- 12345
  noise <- function() sapply(seq_len(n_draws), function(i) (state <<- (state * 16807) %% 2147483647) / 2147483647 - 0.5)
  walk <- function(rho) as.numeric(filter(noise(), rho, method = "recursive"))
  mcmc.list(lapply(seq_len(n_chains), function(chain) {
    slow <- walk(0.9) + chain / 10
    mcmc(start = start, thin = thin, cbind(
      slow = slow, "b[1]" = 1000 * exp(walk(0.3) + slow / 2), "b[2]" = 1e-4 * (1 + walk(-0.5) / 2),
      drift = walk(0.2) + 0.8 * exp(-seq_len(n_draws) / (n_draws / 14)), count = floor(2 * walk(0.6))
    ))
  }))
}

by_chain <- function(run, figures) unlist(lapply(run, function(chain) t(figures(chain))))
runs <- list(plain = make_run(3, 1000, 1, 1), thinned = make_run(2, 777, 1003, 3), single = make_run(1, 645, 5001, 1))
lines <- character()
for (name in names(runs)) {
  run <- runs[[name]]
  figures <- list(
    statistics = t(summary(run)$statistics), quantiles = t(summary(run)$quantiles),
    effective_size = effectiveSize(run), batch_se = batchSE(run, 50), rejection_rate = rejectionRate(run),
    hpd_interval = by_chain(run, function(chain) HPDinterval(chain, 0.9)),
    geweke_diag = t(sapply(geweke.diag(run), function(chain) chain$z)),
    heidel_diag = by_chain(run, function(chain) unclass(heidel.diag(chain))),
    raftery_diag = by_chain(run, function(chain) raftery.diag(chain, q = 0.1, r = 0.025)$resmatrix),
    autocorr = unlist(lapply(autocorr(run, c(1, 5)), aperm)), autocorr_diag = autocorr.diag(run),
    crosscorr = crosscorr(run),
    window = time(window(run, start(run) + 100, start(run) + 200, 5 * thin(run))[[1]])
  )
  if (nchain(run) > 1) {
    figures$gelman_diag <- with(gelman.diag(run), c(t(psrf), mpsrf))
    figures$gelman_transformed <- with(gelman.diag(run, 0.9, TRUE, FALSE), c(t(psrf), mpsrf))
  }
  lines <- c(lines, paste(name, names(figures), sapply(figures, function(x) paste(sprintf("%.10g", x), collapse = " "))))
}
writeLines(gsub("NA", "NaN", lines), "r_figures.txt")

rescaled <- function(factors, names) mcmc.list(lapply(runs$plain, function(chain) {
  mcmc(structure(sweep(as.matrix(chain), 2, factors, "*"), dimnames = list(NULL, names)))
}))
capture.output(file = "r_summaries.txt", {
  print(summary(runs$plain))
  print(summary(runs$thinned[, c("slow", "drift", "count")]))
  print(summary(runs$single[, "slow", drop = FALSE]))
  print(summary(rescaled(c(1e9, 1e3, 1e7, 0, 1e5), c(strrep("long", 11), letters[1:4]))))
})
