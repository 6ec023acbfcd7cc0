library(Seurat)
options(Seurat.object.assay.version = "v3", future.globals.maxSize = Inf)

integrate <- function(values, obs, settings, reduction, k_anchor, k_weight) {
  # Seurat rewrites underscores and bars in names.
  cells <- colnames(values)
  dimnames(values) <- list(paste0("g", seq_len(nrow(values))), paste0("c", seq_along(cells)))
  genes <- rownames(values)
  smallest <- min(table(obs$batch))
  size <- min(settings$dimensions, smallest - 1)

  batches <- lapply(unname(split(seq_along(cells), obs$batch)), function(own) {
    batch <- CreateSeuratObject(CreateAssayObject(data = values[, own]))
    batch <- ScaleData(batch, features = genes, verbose = FALSE)
    if (reduction == "rpca") RunPCA(batch, features = genes, npcs = size, verbose = FALSE) else batch
  })
  anchors <- FindIntegrationAnchors(
    batches,
    anchor.features = genes, scale = FALSE, reduction = reduction, dims = seq_len(size),
    k.anchor = k_anchor, k.filter = min(200, smallest), verbose = FALSE
  )

  # With too few anchors Seurat stops, and asks for a lower k.weight.
  correct <- function(k) {
    tryCatch(
      IntegrateData(anchors, dims = seq_len(size), k.weight = k, verbose = FALSE),
      error = function(error) {
        if (k < 4 || !grepl("k.weight", conditionMessage(error))) stop(error)
        message("Lowering k.weight to ", k %/% 2)
        correct(k %/% 2)
      }
    )
  }
  joined <- ScaleData(correct(min(k_weight, smallest - 1)), verbose = FALSE)
  embedding <- Embeddings(RunPCA(joined, npcs = settings$dimensions, verbose = FALSE), "pca")
  rownames(embedding) <- cells[match(rownames(embedding), colnames(values))]
  list(embedding = embedding)
}
