\name{ancestry}
\alias{ancestry}
\title{Genetic ancestry}
\description{Projects people on a model's ancestry panel, by least squares over the sites called.}
\usage{
ancestry(model, genotypes, ..., progress = NULL)
}
\arguments{
  \item{model}{a model from \code{\link{model_open}}, or anything that it opens.}
  \item{genotypes}{paths of genotype files, the bytes of one as a raw vector,
    \code{\link{dosages}}, or a list of those that makes one cohort.}
  \item{...}{options, which \code{\link{call_options}} lists.}
  \item{progress}{a function of the name of the stage and the fraction done, or \code{NULL}.}
}
\value{
  A data frame of \code{sample_id}, the principal components, the fractions \code{afr}, \code{amr},
  \code{eas}, \code{eur} and \code{sas}, and \code{status}.
}
\examples{
genotypes <- system.file("extdata", "cohort.vcf.gz", package = "cairs") # simulated people
people <- ancestry("cad", genotypes)
plot(people)
}
