# The jobs of calls.c, from R.
library(cairs)

words <- commandArgs(TRUE)
model <- model_open("cad")
patient <- list(
  sample_id = "a", age = 55, sex = "male", race = "white", total_cholesterol = 213,
  hdl_cholesterol = 50, systolic_bp = 120, bp_treated = FALSE, smoker = FALSE, diabetes = FALSE,
  prior_ascvd = FALSE, prs_z = 1, ancestry = "EUR"
)

Sys.sleep(0.5) # the threads of R's BLAS spin for a while after it is loaded
seconds <- system.time(switch(words[1],
  score = result <- score(words[2], words[3], threads = words[4]),
  cohort = result <- risk(model, words[2], threads = words[3]),
  patient = for (i in seq_len(words[2])) result <- patient_risk(model, patient)
))[["elapsed"]]
cat(seconds, sprintf("%a\n", result[[2]][1]))
