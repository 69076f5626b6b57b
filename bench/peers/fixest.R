# Reads a file with data.table or arrow and fits it with fixest, on all cores, with the factors absorbed.
suppressMessages({library(data.table); library(fixest)})
path <- commandArgs(trailingOnly = TRUE)[1]
# Further arguments are the column to cluster by, or iid, and a formula of one's own.
cluster <- commandArgs(trailingOnly = TRUE)[2]
given <- commandArgs(trailingOnly = TRUE)[3]
vcov <- if (is.na(cluster) || cluster == "iid") "iid" else as.formula(paste("~", cluster))
setDTthreads(0)
setFixest_nthreads(0)

fit <- function() {
  table <- if (endsWith(path, ".parquet")) arrow::read_parquet(path) else fread(path, showProgress = FALSE)
  joined <- function(prefix) paste(grep(prefix, names(table), value = TRUE), collapse = "+")
  formula <- paste("y ~", joined("^x"), if (nzchar(joined("^f"))) "|", joined("^f"))
  result <- coeftable(feols(as.formula(if (is.na(given)) formula else given), table, vcov = vcov, lean = TRUE))
  result[startsWith(rownames(result), "x"), ]
}

seconds <- Inf
for (run in 1:3) seconds <- min(seconds, system.time(result <- fit())[["elapsed"]])
listed <- function(values) paste0("[", paste(format(values, digits = 17), collapse = ","), "]")
cat(sprintf('{"seconds": %f, "estimate": %s, "std_error": %s}\n', seconds, listed(result[, 1]), listed(result[, 2])))
