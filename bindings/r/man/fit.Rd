\name{fit}
\alias{fit}
\alias{calibrate}
\alias{model_build}
\title{Make a model}
\description{
  \code{fit} fits a model to a cohort by the option \code{recipe}: \code{"cairs"} (Ratman 2025),
  \code{"gpsmult"} (Patel 2023) or \code{"crc"} (Su 2023). \code{calibrate} recalibrates a model to
  a cohort. \code{model_build} makes one from a scoring file, labelled reference genotypes and
  published effects.
}
\usage{
fit(cohort, genotypes = NULL, ..., panel_genotypes = NULL, progress = NULL)
calibrate(model, cohort, genotypes = NULL, ..., progress = NULL)
model_build(genotypes = NULL, ..., progress = NULL)
}
\arguments{
  \item{cohort}{a data frame or the path of a table, with clinical values and outcomes.}
  \item{genotypes}{paths of genotype files, the bytes of one as a raw vector,
    \code{\link{dosages}}, or a list of those that makes one cohort.}
  \item{...}{options, which \code{\link{call_options}} lists.}
  \item{panel_genotypes}{reference genotypes to fit the ancestry panel on.}
  \item{progress}{a function of the name of the stage and the fraction done, or \code{NULL}.}
  \item{model}{a model from \code{\link{model_open}}, or anything that it opens.}
}
\value{A list of the new \code{model} and a \code{summary} data frame.}
\examples{
set.seed(1)
simulated <- data.frame(
  sample_id = 1:2000, age = runif(2000, 45, 75), sex = "male", race = "white",
  total_cholesterol = 210, hdl_cholesterol = 50, systolic_bp = 130, bp_treated = FALSE,
  smoker = FALSE, diabetes = FALSE, prior_ascvd = FALSE, prs_z = rnorm(2000), ancestry = "EUR"
)
onset <- rexp(2000, -log(1 - risk("cad", simulated)$integrated_risk) / 15)
simulated$years <- pmin(onset, 12)
simulated$cad <- onset < 12
calibrate("cad", simulated, time = "years", event = "cad")$summary
}
