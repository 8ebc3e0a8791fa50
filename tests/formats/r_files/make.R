# Writes the files in this folder: Rscript make.R
N <- 3
M <- matrix(c(1L, NA, 3L, 4L), 2, dimnames = list(NULL, c("a", "b")))
k <- 1:3
ok <- c(TRUE, NA)
f <- factor(c("b", "a", NA))
fun <- function(x) x + 1
nothing <- NULL
save(N, M, k, ok, f, fun, nothing, file = "workspace.RData")
saveRDS(data.frame(y = c(1.5, NA), g = factor(c("z", "x")), s = c("\uc11c\uc6b8", NA)), "frame.rds")
saveRDS(1:1e12, "range.rds")
