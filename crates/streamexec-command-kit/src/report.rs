//! Error messages.

/// An error and its causes, joined by colons. The runtime's errors quote their own source, so a cause
/// that an earlier message quotes is left out.
pub fn causes(error: &anyhow::Error) -> String {
    error.chain().skip(1).map(ToString::to_string).fold(error.to_string(), |text, cause| {
        if text.contains(&cause) { text } else { format!("{text}: {cause}") }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_printed_once() {
        let error =
            anyhow::anyhow!("no space").context("cannot cache it: no space").context("k.cu");
        assert_eq!(causes(&error), "k.cu: cannot cache it: no space");
    }
}
