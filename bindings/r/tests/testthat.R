library(testthat)
library(cairs)

test_check("cairs")
