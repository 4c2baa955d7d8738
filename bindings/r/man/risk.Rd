\name{risk}
\alias{risk}
\alias{patient_risk}
\alias{quantity}
\title{Absolute risk}
\description{
  \code{risk} gives the absolute risk of each patient, with and without the polygenic score.
  \code{patient_risk} does the same for one patient without the cost of data frames.
}
\usage{
risk(model, patients, genotypes = NULL, ..., progress = NULL)
patient_risk(model, patient, genotypes = NULL, ...)
quantity(value, unit)
}
\arguments{
  \item{model}{a model from \code{\link{model_open}}, or anything that it opens.}
  \item{patients}{a data frame or the path of a table, joined to the genotypes by
    \code{sample_id}. \code{NA} is unknown, and is never read as no.}
  \item{genotypes}{paths of genotype files, the bytes of one as a raw vector,
    \code{\link{dosages}}, or a list of those that makes one cohort.}
  \item{...}{options, which \code{\link{call_options}} lists.}
  \item{progress}{a function of the name of the stage and the fraction done, or \code{NULL}.}
  \item{patient}{a named list of single values.}
  \item{value, unit}{a measurement in \code{patient} or a column of \code{patients}, and its unit.}
}
\value{
  A data frame, or for \code{patient_risk} a list, with \code{clinical_risk} and
  \code{integrated_risk} as fractions, \code{prs_z}, \code{prs_percentile}, \code{category},
  \code{coverage}, \code{status} and \code{reason}, among others. A withheld value is \code{NA}.
}
\examples{
patients <- system.file("extdata", "patients.csv", package = "cairs")
genotypes <- system.file("extdata", "cohort.vcf.gz", package = "cairs") # simulated people
risks <- risk("cad", patients, genotypes)
risks[1:5, 1:6]
plot(risks)

patient_risk("cad", list(
  sample_id = "example", age = 55, sex = "male", race = "white",
  total_cholesterol = quantity(5.5, "mmol/L"), hdl_cholesterol = quantity(1.3, "mmol/L"),
  systolic_bp = 120, bp_treated = FALSE, smoker = FALSE, diabetes = FALSE, prior_ascvd = FALSE
))$clinical_risk
}
