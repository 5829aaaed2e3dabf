//! Sentences packed end to end, so that none is padded to another's length.

use crate::MAX_TOKENS;

/// The tokens of several sentences, which an [`Encoder`](crate::Encoder) embeds in one run.
///
/// ```
/// let mut batch = gpu_embed::Batch::default();
/// batch.push(&[101, 7592, 102]);
/// batch.push(&[101, 102]);
/// assert_eq!((batch.sentences(), batch.rows()), (2, 5));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Batch {
    ids: Vec<u32>,
    ends: Vec<usize>,
}

impl Batch {
    /// Adds a sentence's token ids. Only the first [`MAX_TOKENS`] are kept.
    pub fn push(&mut self, ids: &[u32]) {
        self.ids.extend(ids.iter().take(MAX_TOKENS));
        self.ends.push(self.ids.len());
    }

    /// The number of sentences.
    pub fn sentences(&self) -> usize {
        self.ends.len()
    }

    /// The number of matrix rows that the batch needs: one for each token, and at least twice the
    /// number of sentences.
    pub fn rows(&self) -> usize {
        self.ids.len().max(2 * self.ends.len())
    }

    /// The batch as `kernels.cu` reads it: `rows` entries of `Token`, and then one `Span` for each
    /// sentence.
    pub(crate) fn to_words(&self, rows: usize) -> Vec<u32> {
        let mut words = vec![0; 4 * rows];
        let (tokens, sentences) = words.split_at_mut(3 * rows);
        let mut start = 0;
        for (sentence, &end) in sentences.chunks_mut(2).zip(&self.ends) {
            sentence.copy_from_slice(&[start as u32, end as u32]);
            for row in start..end {
                tokens[3 * row..][..3].copy_from_slice(&[self.ids[row], start as u32, end as u32]);
            }
            start = end;
        }
        words
    }
}
