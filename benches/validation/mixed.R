# p-values of lmerTest or coxph for each column of logs.tsv, for power.py: Rscript mixed.R FOLDER MODEL
arguments <- commandArgs(TRUE)
read <- function(name) read.delim(file.path(arguments[1], name), row.names = 1, check.names = FALSE)
samples <- read("metadata.tsv")

of_lmer <- function(formula, term) {
  function(z) {
    fit <- suppressMessages(suppressWarnings(lmerTest::lmer(formula, cbind(samples, z = z))))
    coef(summary(fit))[term, "Pr(>|t|)"]
  }
}
p_value <- switch(arguments[2],
  interaction = of_lmer(z ~ y * month + (month | subject), "y:month"),
  within = of_lmer(z ~ y + month + (y | subject), "y"),
  survival = function(z) coef(summary(survival::coxph(survival::Surv(time, event) ~ age + z, samples)))["z", "Pr(>|z|)"]
)
cat(vapply(read("logs.tsv"), p_value, 0), "\n")
