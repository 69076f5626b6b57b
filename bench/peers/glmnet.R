# Cross-validates glmnet on the numbers in a file, in contiguous folds and with the columns as they are.
suppressMessages(library(glmnet))
file <- file(commandArgs(trailingOnly = TRUE)[1], "rb")
take <- function(count) readBin(file, "double", count)
head <- as.list(setNames(take(5), c("rows", "columns", "folds", "mixture", "penalties")))
penalties <- take(head$penalties)
y <- take(head$rows)
x <- matrix(take(head$rows * head$columns), head$rows)
close(file)

folds <- rep(seq_len(head$folds), each = head$rows / head$folds)
seconds <- system.time(
  fit <- cv.glmnet(x, y, alpha = head$mixture, lambda = penalties, foldid = folds, standardize = FALSE)
)[["elapsed"]]
estimate <- paste(format(as.numeric(coef(fit, s = "lambda.min"))[-1], digits = 17), collapse = ",")
cat(sprintf('{"seconds": %f, "estimate": [%s]}\n', seconds, estimate))
