# The far side of foreign.py. It needs the packages Matrix and jsonlite.
local({
  arguments <- commandArgs(trailingOnly = TRUE)
  path <- function(name) file.path(arguments[2], name)
  read_array <- function(name, kind) {
    readBin(path(name), kind, file.size(path(name)) / 4, size = 4, endian = "little")
  }
  write_array <- function(values, name, size = 4) {
    writeBin(as.double(values), path(name), size = size, endian = "little")
  }

  job <- jsonlite::read_json(path("job.json"))
  cells <- unlist(job$cells)
  genes <- unlist(job$genes)
  column <- function(values) unlist(lapply(values, function(value) if (is.null(value)) NA else value))
  obs <- data.frame(lapply(job$obs, column), row.names = cells, stringsAsFactors = TRUE)
  values <- Matrix::sparseMatrix(
    i = read_array("indices", "integer"), p = read_array("indptr", "integer"),
    x = read_array("data", "double"), index1 = FALSE,
    dims = c(length(genes), length(cells)), dimnames = list(genes, cells)
  )

  options(warn = 1)
  result <- tryCatch(
    {
      source(arguments[1], chdir = TRUE)
      set.seed(job$settings$seed %% .Machine$integer.max)
      do.call("integrate", c(list(quote(values), obs, job$settings), job$parameters))
    },
    error = function(error) {
      writeLines(conditionMessage(error), path("error.txt"))
      stop(error)
    }
  )

  cells <- list(rownames(result$embedding), colnames(result$expression), rownames(result$graph))
  cells <- Find(Negate(is.null), cells)
  if (!is.null(result$embedding)) write_array(t(result$embedding), "embedding")
  if (!is.null(result$expression)) write_array(as.matrix(result$expression[, cells]), "expression")
  if (!is.null(result$graph)) {
    edges <- Matrix::mat2triplet(result$graph[cells, cells])
    write_array(c(edges$i - 1, edges$j - 1, edges$x), "graph", size = 8)
  }
  names <- list(cells = cells, genes = as.character(rownames(result$expression)))
  jsonlite::write_json(names, path("result.json"))
})
