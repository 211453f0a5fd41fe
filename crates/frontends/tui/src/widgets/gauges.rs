//! Numbers at a glance.

use super::Line;
use crate::config::Role;

/// Anything above nothing shows.
pub fn bar(share: f64, width: usize, role: Role) -> Line {
    let filled =
        ((share * width as f64).round() as usize).clamp(usize::from(share > 0.0), width.max(1));
    Line::of(role, "█".repeat(filled)).and(Role::Border, "░".repeat(width.saturating_sub(filled)))
}

/// One column for each number, scaled between the least and the greatest. One that is not finite is a gap.
pub fn plot(numbers: &[f64]) -> String {
    const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let (least, greatest) = extremes(numbers).unwrap_or_default();
    let level = |number: f64| ((number - least) / (greatest - least) * 7.0).round() as usize;
    numbers
        .iter()
        .map(|&number| if number.is_finite() { LEVELS[level(number).min(7)] } else { ' ' })
        .collect()
}

pub fn extremes(numbers: &[f64]) -> Option<(f64, f64)> {
    let finite = || numbers.iter().copied().filter(|number| number.is_finite());
    finite().reduce(f64::min).zip(finite().reduce(f64::max))
}

/// `0.5`, `12`, `3.4k`, `56M`
pub fn short(number: f64) -> String {
    let (scaled, suffix) = match number {
        ..999.5 => (number, ""),
        ..999.5e3 => (number / 1e3, "k"),
        ..999.5e6 => (number / 1e6, "M"),
        _ => (number / 1e9, "G"),
    };
    format!("{scaled:.*}{suffix}", usize::from(scaled < 9.95 && scaled > 0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_numbers_are_drawn_too() {
        assert_eq!(plot(&[1.0, f64::NAN, 8.0, 5.0, f64::INFINITY]), "▁ █▅ ");
        assert_eq!((plot(&[3.0, 3.0]).as_str(), plot(&[]).as_str()), ("▁▁", ""));
        let bars = [0.0, 0.01, 0.5, 7.0, f64::NAN].map(|share| bar(share, 4, Role::Plain).text());
        assert_eq!(bars, ["░░░░", "█░░░", "██░░", "████", "░░░░"]);
        assert_eq!([0.0, 0.5, 999.7, 56e6].map(short), ["0", "0.5", "1.0k", "56M"]);
    }
}
