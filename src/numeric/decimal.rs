//! Numbers as text with a fixed number of significant digits, however small they are.

use std::fmt::{self, Write};

/// Prints with six significant digits, or as many as the format asks for.
#[derive(Clone, Copy)]
pub(crate) struct Significant(pub f64);

impl fmt::Display for Significant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 < 0.0 {
            formatter.write_char('-')?;
        }
        write_from_log10(formatter, self.0.abs().log10(), formatter.precision().unwrap_or(6))
    }
}

/// Writes 10^`log10` without trailing zeros: plainly from 0.0001 to below 10^`digits`, otherwise as `3.1e-2400`.
pub(crate) fn write_from_log10(out: &mut impl Write, log10: f64, digits: usize) -> fmt::Result {
    if !log10.is_finite() {
        return write!(out, "{}", 10_f64.powf(log10));
    }
    let digits = digits.clamp(1, 12) as i64;
    let mut exponent = log10.floor() as i64;
    let mut mantissa = 10_f64.powf(log10 - log10.floor() + (digits - 1) as f64).round() as u64;
    if mantissa >= 10_u64.pow(digits as u32) {
        mantissa /= 10;
        exponent += 1;
    }
    let is_plain = (-4..digits).contains(&exponent);
    let mut decimals = (digits - 1 - if is_plain { exponent } else { 0 }) as usize;
    while decimals > 0 && mantissa.is_multiple_of(10) {
        mantissa /= 10;
        decimals -= 1;
    }
    let unit = 10_u64.pow(decimals as u32);
    write!(out, "{}", mantissa / unit)?;
    if decimals > 0 {
        write!(out, ".{:0decimals$}", mantissa % unit)?;
    }
    if is_plain { Ok(()) } else { write!(out, "e{exponent}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_six_digits_without_trailing_zeros() {
        let cases = [
            (0.0, "0"),
            (1.0, "1"),
            (0.05, "0.05"),
            (-0.000123456789, "-0.000123457"),
            (0.99999999, "1"),
            (1200.0, "1200"),
            (1.5e-7, "1.5e-7"),
            (12345678.0, "1.23457e7"),
        ];
        for (value, text) in cases {
            assert_eq!(Significant(value).to_string(), text);
        }
    }
}
