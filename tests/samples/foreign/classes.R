# Writes classes.rds, twice.rds and workspace.RData. It needs the packages haven and bit64.
n <- 20
kinds <- data.frame(sex = rep(c("Female", "Male"), n / 2), approved = rep(c(TRUE, TRUE, FALSE, FALSE), n / 4))
kinds$clock <- strptime(sprintf("2024-01-%02d 06:00", 1:n), "%Y-%m-%d %H:%M", tz = "Asia/Tokyo")
kinds$midnight <- as.POSIXct(sprintf("1980-01-%02d", 1:n), tz = "Europe/Paris")
kinds$day <- as.Date("2024-01-01") + c(NA, 1:(n - 1))
kinds$wait <- as.difftime(1:n * 24, units = "hours")
kinds$large <- bit64::as.integer64(c(NA, 5e9 + 1:(n - 1) %% 3))
kinds$scaled <- scale(rep(c(1, 3), n / 2), scale = FALSE)
kinds$level <- addNA(factor(rep(c("low", "high", NA, "low"), n / 4)))
kinds$region <- factor(rep(c(10, 20), each = n / 2))
kinds$letter <- haven::labelled(rep(c("a", "a", "a", "b"), n / 4), c(Owner = "a", Tenant = "b"))
kinds$band <- haven::labelled_spss(rep(c(1, 2, 3, 9), n / 4), c(Low = 1, Low = 2, High = 3), na_values = 9)
kinds$pair <- matrix(1:(2 * n), n)
kinds$nested <- I(as.list(1:n))
kinds$never <- as.Date("2024-01-01") + c(rep(0, 6), Inf, rep(0, n - 7))
saveRDS(kinds, "classes.rds")

twice <- data.frame(x = 1:n, x = c(1:(n - 1), 0), y = 1:n %% 3, y = 1:n %% 3, check.names = FALSE)
saveRDS(twice, "twice.rds")

people <- kinds[c("sex", "approved", "region")]
fit <- glm(approved ~ sex, binomial, people)
helper <- function(x) x + 1
save(fit, helper, people, file = "workspace.RData", compress = "xz")
