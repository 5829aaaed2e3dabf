//! Sentences packed end to end, so that none is padded to another's length.

use crate::MAX_TOKENS;

/// Tokens of several sentences.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    ids: Vec<u32>,
    ends: Vec<usize>,
}

impl Batch {
    /// Adds a sentence, of which the first [`MAX_TOKENS`] count.
    pub fn push(&mut self, ids: &[u32]) {
        self.ids.extend(ids.iter().take(MAX_TOKENS));
        self.ends.push(self.ids.len());
    }

    /// How many sentences it has.
    pub fn sentences(&self) -> usize {
        self.ends.len()
    }

    /// The rows that it needs: one for each token, and at least two for each sentence.
    pub fn rows(&self) -> usize {
        self.ids.len().max(2 * self.ends.len())
    }

    /// The `Plan` of `kernels.cu`, for that many rows.
    pub(crate) fn plan(&self, rows: usize) -> Vec<u32> {
        let mut plan = vec![0; 4 * rows];
        let (tokens, sentences) = plan.split_at_mut(3 * rows);
        let mut start = 0;
        for (sentence, &end) in sentences.chunks_mut(2).zip(&self.ends) {
            sentence.copy_from_slice(&[start as u32, end as u32]);
            for row in start..end {
                tokens[3 * row..][..3].copy_from_slice(&[self.ids[row], start as u32, end as u32]);
            }
            start = end;
        }
        plan
    }
}
