//! Amounts, spelt one way everywhere.

/// `$3.10`, `$0.0042` or `unknown`.
pub fn dollars(amount: Option<f64>) -> String {
    match amount {
        None => "unknown".into(),
        Some(amount) if amount != 0.0 && amount.abs() < 0.0095 => {
            format!("${}", significant(amount, 2))
        }
        Some(amount) if amount != 0.0 && amount.abs() < 0.1 => format!("${amount:.3}"),
        Some(amount) if amount.abs() < 1e9 => format!("${amount:.2}"),
        Some(amount) => format!("${amount:.2e}"),
    }
}

/// At least so many significant digits, without trailing zeros.
pub fn significant(value: f64, digits: i32) -> String {
    if value == 0.0 {
        return "0".into();
    }
    if !(1e-6..1e12).contains(&value.abs()) {
        return format!("{value:.*e}", digits as usize - 1);
    }
    trimmed(value, (digits - 1 - value.abs().log10().floor() as i32).max(0) as usize)
}

/// So many decimals, without trailing zeros.
pub fn trimmed(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}
