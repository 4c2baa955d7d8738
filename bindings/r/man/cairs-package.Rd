\name{cairs-package}
\alias{cairs-package}
\alias{cairs}
\alias{call_options}
\alias{library_version}
\alias{self_test}
\title{Absolute disease risk from genotypes and clinical data}
\description{
  The package holds libcairs, and gives the same bits as the \command{cairs} command. Start with
  \code{\link{risk}}, \code{\link{score}} or \code{\link{validate}}. The built-in models are for
  research use and are not clinically validated.
}
\usage{
call_options(call)
self_test()
library_version()
}
\arguments{
  \item{call}{the name of a call, such as \code{"score"}, \code{"risk"} or \code{"model_build"}.}
}
\section{Options}{
  What a function takes through \code{...} are the command's flags, with underscores. A vector
  repeats an option or names the people to \code{keep}, a named vector gives \code{NAME=VALUE} pairs,
  and a data frame stands in for a table's file.
  Work runs on one thread unless \code{threads} asks for more.
}
\section{Errors and interrupts}{
  Every error has the class \code{cairs_error} and one of \code{cairs_argument_error},
  \code{cairs_file_error}, \code{cairs_format_error}, \code{cairs_data_error},
  \code{cairs_limit_error} and \code{cairs_memory_error}. An interrupt, or an error in the
  \code{progress} function, stops the work and then takes its usual course.
}
\value{
  \code{call_options} lists a call's options with their defaults and help. \code{self_test} verifies
  the installation against known answers, in the columns \code{check}, \code{status} and
  \code{detail}. \code{library_version} gives the library's release.
}
\examples{
call_options("score")[c("name", "default")]
self_test()
}
