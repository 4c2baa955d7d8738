\name{report}
\alias{report}
\alias{read_fhir}
\title{FHIR and reports}
\description{
  \code{read_fhir} turns a FHIR R4 Bundle into one patient. \code{report} renders one patient's risk
  as a FHIR RiskAssessment, JSON or a one-page HTML report, as the option \code{format} says.
}
\usage{
read_fhir(bundle, ...)
report(model, patients, risks, row = 1, ...)
}
\arguments{
  \item{bundle}{the Bundle's JSON, as text, lines or a raw vector.}
  \item{...}{options, which \code{\link{call_options}} lists.}
  \item{model}{a model from \code{\link{model_open}}, or anything that it opens.}
  \item{patients}{what \code{\link{risk}} was given.}
  \item{risks}{what it returned.}
  \item{row}{the patient's row.}
}
\value{
  \code{read_fhir} returns a data frame of one row, whose attachment \code{inputs} says where each
  value came from and how old it is. \code{report} returns a string.
}
\examples{
patients <- system.file("extdata", "patients.csv", package = "cairs")
genotypes <- system.file("extdata", "cohort.vcf.gz", package = "cairs") # simulated people
risks <- risk("cad", patients, genotypes)
cat(report("cad", patients, risks, row = 2, format = "fhir"))
}
