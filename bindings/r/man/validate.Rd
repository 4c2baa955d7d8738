\name{validate}
\alias{validate}
\title{Validate risks on a cohort}
\description{
  Measures the calibration, discrimination, effect sizes and stratification of one or more risks,
  allowing for censoring and competing events.
}
\usage{
validate(cohort, model = NULL, ..., progress = NULL)
}
\arguments{
  \item{cohort}{a data frame or the path of a table. Its event is 0 for censored, 1 for the outcome
    and 2 for a competing event.}
  \item{model}{a model, needed only for statistics that take each person's risk up to their exit.}
  \item{...}{options such as \code{time}, \code{event}, \code{risk} and \code{horizon}, which
    \code{\link{call_options}} lists.}
  \item{progress}{a function of the name of the stage and the fraction done, or \code{NULL}.}
}
\value{
  A data frame of \code{group}, \code{model}, \code{statistic}, \code{estimate}, \code{lower},
  \code{upper} and \code{p}, among others, with further tables as \code{\link{attachments}}.
}
\examples{
set.seed(1)
predicted <- runif(500, 0.02, 0.4)
onset <- rexp(500, -log(1 - predicted) / 10)
simulated <- data.frame(years = pmin(onset, 12), cad = onset < 12, predicted)
found <- validate(simulated, time = "years", event = "cad", risk = "predicted", horizon = 10)
plot(found, "auc")
}
