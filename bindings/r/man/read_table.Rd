\name{read_table}
\alias{read_table}
\alias{write_table}
\alias{format_table}
\title{Tables in files}
\description{
  Read and write delimited text as the \command{cairs} command does. Every column is read as text,
  so identifiers keep their leading zeros. Numbers are written with every bit, and a file appears
  whole or not at all.
}
\usage{
read_table(path, ..., progress = NULL)
write_table(x, path, ..., progress = NULL)
format_table(x, ...)
}
\arguments{
  \item{path}{a file's path.}
  \item{...}{options, such as \code{format = "csv"}, which \code{\link{call_options}} lists.}
  \item{progress}{a function of the name of the stage and the fraction done, or \code{NULL}.}
  \item{x}{a data frame.}
}
\value{\code{read_table} returns a data frame and \code{format_table} a string.}
\examples{
path <- tempfile()
write_table(data.frame(sample_id = "007", risk = 1 / 3), path)
cat(format_table(read_table(path), format = "csv"))
}
