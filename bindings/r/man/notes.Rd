\name{notes}
\alias{notes}
\alias{attachments}
\alias{print.cairs_table}
\alias{plot.cairs_score}
\alias{plot.cairs_ancestry}
\alias{plot.cairs_risk}
\alias{plot.cairs_validation}
\title{Looking at a result}
\description{
  A result is a data frame with a summary for people and, at times, further tables. The plots show a
  score's distribution, people on two principal components, risk with the score against risk
  without it, and one statistic with its intervals.
}
\usage{
notes(x)
attachments(x)
\method{print}{cairs_table}(x, rows = 20, digits = 4, ...)
\method{plot}{cairs_score}(x, score = names(x)[2], ...)
\method{plot}{cairs_ancestry}(x, pcs = c(1, 2), ...)
\method{plot}{cairs_risk}(x, ...)
\method{plot}{cairs_validation}(x, statistic = "auc", ...)
}
\arguments{
  \item{x}{a result.}
  \item{rows, digits}{how many to print.}
  \item{score, pcs, statistic}{which to plot.}
  \item{...}{passed on to the printing or plotting function.}
}
\value{\code{notes} returns lines of text, and \code{attachments} a named list of data frames.}
\examples{
patients <- system.file("extdata", "patients.csv", package = "cairs")
genotypes <- system.file("extdata", "cohort.vcf.gz", package = "cairs") # simulated people
risks <- risk("cad", patients, genotypes, match_report = TRUE)
notes(risks)
head(attachments(risks)$match_report)
}
