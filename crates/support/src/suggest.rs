//! Near-miss suggestions for mistyped names.

/// `"; did you mean 'NAME'?"` for the candidate closest to `typed`, or nothing if none is close.
pub fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST_WORTH_COMPARING: usize = 64;
    if typed.len() > LONGEST_WORTH_COMPARING {
        return String::new();
    }
    let typed = typed.to_lowercase();
    let tolerance = (typed.chars().count() + 1) / 3;
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&typed, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min_by_key(|&(distance, _)| distance)
        .map_or_else(String::new, |(_, name)| format!("; did you mean '{name}'?"))
}

#[cfg(test)]
mod tests {
    use super::did_you_mean;

    #[test]
    fn only_close_names_are_suggested() {
        let names = ["break", "continue", "Total"];
        assert_eq!(did_you_mean("braek", names), "; did you mean 'break'?");
        assert_eq!(did_you_mean("total", names), "; did you mean 'Total'?");
        assert_eq!(did_you_mean("xyz", names), "");
    }
}
