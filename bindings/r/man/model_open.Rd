\name{model_open}
\alias{model_open}
\alias{model_describe}
\alias{model_sites}
\alias{model_check}
\alias{model_pack}
\alias{model_unpack}
\alias{print.cairs_model}
\title{Risk models}
\description{
  Open a model once and reuse it. An open model lasts for one R session: keep it with
  \code{model_pack}, not \code{saveRDS}.
}
\usage{
model_open(source, ...)
model_describe(model)
model_sites(model, ...)
model_check(model)
model_pack(model, path)
model_unpack(model, folder)
}
\arguments{
  \item{source}{\code{"cad"} or \code{"crc"}; the path of a packed model, a manifest or its folder;
    or the bytes of a packed model.}
  \item{model}{an open model, or a \code{source}.}
  \item{...}{options, which \code{\link{call_options}} lists.}
  \item{path}{where to save the model as one checksummed file.}
  \item{folder}{a new folder for the manifest and the text tables.}
}
\value{
  \code{model_open} returns a model. \code{model_describe} gives its name, checksum, outcome,
  population, validation status and sources; \code{model_sites} the sites that a laboratory must
  supply; and \code{model_check} whether its figures are consistent, each as a data frame.
}
\examples{
model <- model_open("cad")
model
head(model_sites(model))
path <- tempfile()
model_pack(model, path)
model_check(path)
}
