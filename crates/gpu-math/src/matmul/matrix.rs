//! Where a matrix's elements lie.

/// The shape and the strides of one operand of a [`Matmul`](crate::Matmul), in elements.
///
/// ```
/// use gpu_math::Matrix;
///
/// // PyTorch stores a linear layer's weights as outputs by inputs.
/// assert_eq!(Matrix::row_major(512, 64).transposed(), Matrix::column_major(64, 512));
/// // One of 8 heads of 64 values, in rows that hold all of them. The next head starts 64 further on.
/// let head = Matrix::strided(100, 64, [512, 1]).batch_stride(64);
/// ```
#[doc(alias = "cublasLtMatrixLayout_t")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Matrix {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The distance to the next row, to the next column, and to the next matrix of a batch.
    pub strides: [usize; 3],
}

impl Matrix {
    /// Rows that follow each other, as in C and NumPy.
    pub fn row_major(rows: usize, columns: usize) -> Self {
        Self::strided(rows, columns, [columns, 1]).batch_stride(rows.saturating_mul(columns))
    }

    /// Columns that follow each other, as in Fortran and BLAS.
    pub fn column_major(rows: usize, columns: usize) -> Self {
        Self::row_major(columns, rows).transposed()
    }

    /// Any distances to the next row and to the next column. The matrices of a batch follow each
    /// other. The vendors' libraries need one of the two distances to be 1.
    pub fn strided(rows: usize, columns: usize, [row, column]: [usize; 2]) -> Self {
        let batch = rows.saturating_mul(row).max(columns.saturating_mul(column));
        Self { rows, columns, strides: [row, column, batch] }
    }

    /// The same elements, with rows and columns exchanged.
    #[must_use]
    pub fn transposed(self) -> Self {
        let [row, column, batch] = self.strides;
        Self { rows: self.columns, columns: self.rows, strides: [column, row, batch] }
    }

    /// Sets the distance to the next matrix of a batch. Zero broadcasts one input to the whole batch.
    #[must_use]
    pub fn batch_stride(mut self, stride: usize) -> Self {
        self.strides[2] = stride;
        self
    }

    /// The length and the stride of each axis.
    fn axes(self, batch: usize) -> [(usize, usize); 3] {
        let [row, column, next] = self.strides;
        [(self.rows, row), (self.columns, column), (batch, next)]
    }

    /// Gives the strides that are never used a small value, so that equal layouts compare equal.
    pub(super) fn normalized(self, batch: usize) -> Self {
        let is_empty = self.rows == 0 || self.columns == 0;
        let strides =
            self.axes(batch).map(|(len, stride)| if len <= 1 || is_empty { 1 } else { stride });
        Self { strides, ..self }
    }

    /// How many elements reach from the first to the last. It saturates.
    pub(super) fn span(self, batch: usize) -> usize {
        let last = |(len, stride): (usize, usize)| Some(len.checked_sub(1)?.saturating_mul(stride));
        let ends = self.axes(batch).map(last);
        ends.into_iter().try_fold(1, |sum: usize, end| Some(sum.saturating_add(end?))).unwrap_or(0)
    }

    /// Whether each axis steps over all the smaller ones, so that no two elements share an address.
    pub(super) fn is_nested(self, batch: usize) -> bool {
        let mut axes = self.axes(batch);
        axes.sort_unstable_by_key(|&(_, stride)| stride);
        let step = |inner: usize, (len, stride): (usize, usize)| {
            (stride >= inner).then(|| inner.saturating_add((len - 1).saturating_mul(stride)))
        };
        axes.into_iter().filter(|&(len, _)| len > 1).try_fold(1, step).is_some()
    }

    /// Its leading dimension, if it is column-major as BLAS means that.
    pub(super) fn leading(self) -> Option<usize> {
        let leading = if self.columns == 1 { self.rows } else { self.strides[1] };
        (self.strides[0] == 1 && leading >= self.rows).then_some(leading)
    }
}
