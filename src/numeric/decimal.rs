//! Numbers as text with a fixed number of significant digits, however small they are.

use std::{
    f64::consts::LN_10,
    fmt::{self, Write},
};

/// Prints with six significant digits, or as many as the format asks for.
#[derive(Clone, Copy)]
pub(crate) struct Significant(pub f64);

impl fmt::Display for Significant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(formatter, formatter.precision().unwrap_or(6))
    }
}

impl Significant {
    pub fn write(self, out: &mut impl Write, digits: usize) -> fmt::Result {
        if self.0 < 0.0 {
            out.write_char('-')?;
        }
        write_from_log10(out, self.0.abs().log10(), digits)
    }
}

/// Writes 10^`log10` without trailing zeros: plainly from 0.0001 to below 10^`digits`, otherwise as `3.1e-2400`.
pub(crate) fn write_from_log10(out: &mut impl Write, log10: f64, digits: usize) -> fmt::Result {
    if !log10.is_finite() {
        return write!(out, "{}", 10_f64.powf(log10));
    }
    let digits = digits.clamp(1, 12);
    let mut exponent = log10.floor() as i64;
    let mantissa = (((log10 - exponent as f64 + (digits - 1) as f64) * LN_10).exp() + 0.5) as u64;
    let mut buffer = core::fmt::NumBuffer::new();
    let figures = mantissa.format_into(&mut buffer);
    // Rounding may have carried into one more figure.
    exponent += i64::from(figures.len() > digits);
    let is_plain = (-4..digits as i64).contains(&exponent);
    let (whole, fraction) = figures.split_at(if is_plain { (exponent + 1).max(0) as usize } else { 1 });
    let fraction = fraction.trim_end_matches('0');
    if whole.is_empty() {
        out.write_str(&"0.000"[..(1 - exponent) as usize])?;
    } else {
        out.write_str(whole)?;
        out.write_str(if fraction.is_empty() { "" } else { "." })?;
    }
    out.write_str(fraction)?;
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
