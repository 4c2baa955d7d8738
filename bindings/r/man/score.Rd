\name{score}
\alias{score}
\alias{dosages}
\alias{print.cairs_dosages}
\title{Polygenic scores}
\description{
  \code{score} sums weight times effect-allele dosage for each person and each score.
  \code{dosages} wraps genotypes that are in memory.
}
\usage{
score(genotypes, weights, ..., progress = NULL)
dosages(values, variants, samples = rownames(values))
}
\arguments{
  \item{genotypes}{paths of genotype files, the bytes of one as a raw vector,
    \code{\link{dosages}}, or a list of those that makes one cohort.}
  \item{weights}{paths of PGS Catalog scoring files, a data frame with their columns, or a list of
    those.}
  \item{...}{options, which \code{\link{call_options}} lists.}
  \item{progress}{a function of the name of the stage and the fraction done, or \code{NULL}.}
  \item{values}{a matrix with a row for each person and a column for each variant: copies of the
    \code{alt} allele from 0 to 2, or \code{NA} for no call. A matrix of doubles is not copied.}
  \item{variants}{a data frame with \code{chromosome}, \code{position}, \code{ref}, \code{alt} and
    optionally \code{id}.}
  \item{samples}{an identifier for each row of \code{values}.}
}
\value{
  A data frame of \code{sample_id}, then \code{ID}, \code{ID_coverage} and \code{ID_status} for each
  score. A sum that cannot be trusted is \code{NA}, and its status says why.
}
\examples{
variants <- data.frame(chromosome = 1, position = c(1000, 2000), ref = "A", alt = c("G", "C"))
weights <- data.frame(
  chr_name = 1, chr_position = c(1000, 2000), effect_allele = c("G", "A"),
  other_allele = c("A", "C"), effect_weight = c(0.5, 0.25)
)
score(dosages(rbind(first = c(0, 2), second = c(1, 0.5)), variants), weights)
}
