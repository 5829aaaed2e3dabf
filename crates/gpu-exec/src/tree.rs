//! Nested tuples.

use std::fmt;

use gpu_core::Result;

use crate::invalid;

/// Nested tuples of values, which is how arguments and results are passed. Rust's tuples and
/// vectors convert to one.
///
/// A leaf's *path* is its index in each tuple on the way down. Its *number* is its position among
/// all the leaves, from the left.
///
/// ```
/// use gpu_exec::Tree::{Leaf, Tuple};
///
/// let tree = Tuple(vec![Leaf('a'), Tuple(vec![Leaf('b'), Leaf('c')])]);
/// assert_eq!(tree.get(&[1, 0]), Some(&Leaf('b')));
/// assert_eq!(tree.unpack()?, ['a', 'b', 'c']);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "pytree")]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Tree<T> {
    /// One value.
    Leaf(T),
    /// Any number of trees.
    Tuple(Vec<Tree<T>>),
}

impl<T> Tree<T> {
    /// The deepest nesting of tuples that a signature can have.
    pub const MAX_DEPTH: usize = 64;

    /// Its leaves, from the left.
    pub fn leaves(&self) -> impl Iterator<Item = &T> {
        let mut unvisited = vec![self];
        std::iter::from_fn(move || {
            loop {
                match unvisited.pop()? {
                    Self::Leaf(leaf) => return Some(leaf),
                    Self::Tuple(trees) => unvisited.extend(trees.iter().rev()),
                }
            }
        })
    }

    /// Takes its leaves, from the left.
    pub fn into_leaves(self) -> Vec<T> {
        let (mut unvisited, mut leaves) = (vec![self], Vec::new());
        while let Some(tree) = unvisited.pop() {
            match tree {
                Self::Leaf(leaf) => leaves.push(leaf),
                Self::Tuple(trees) => unvisited.extend(trees.into_iter().rev()),
            }
        }
        leaves
    }

    /// Takes its leaves as an array, for destructuring.
    ///
    /// # Errors
    /// If there are not exactly `N`. The error returns the leaves.
    pub fn unpack<const N: usize>(self) -> Result<[T; N], gpu_core::Refused<Vec<T>>> {
        self.into_leaves().try_into().map_err(|leaves: Vec<T>| {
            let error = invalid(format!("the tree has {} leaves, not {N}", leaves.len()));
            gpu_core::Refused::new(error, leaves)
        })
    }

    /// The subtree at a path.
    pub fn get(&self, path: &[usize]) -> Option<&Self> {
        path.iter().try_fold(self, |tree, &index| match tree {
            Self::Tuple(trees) => trees.get(index),
            Self::Leaf(_) => None,
        })
    }

    /// Converts each leaf in turn, keeping the structure.
    ///
    /// # Errors
    /// The first error of `convert`, or `InvalidArgument` if tuples nest deeper than
    /// [`MAX_DEPTH`](Self::MAX_DEPTH).
    pub fn try_map<U>(&self, convert: &mut impl FnMut(&T) -> Result<U>) -> Result<Tree<U>> {
        self.map_within(Self::MAX_DEPTH, convert)
    }

    fn map_within<U>(
        &self,
        depth: usize,
        convert: &mut impl FnMut(&T) -> Result<U>,
    ) -> Result<Tree<U>> {
        match self {
            Self::Leaf(leaf) => convert(leaf).map(Tree::Leaf),
            Self::Tuple(_) if depth == 0 => {
                Err(invalid(format!("tuples are nested more than {} deep", Self::MAX_DEPTH)))
            }
            Self::Tuple(trees) => {
                let trees = trees.iter().map(|tree| tree.map_within(depth - 1, convert));
                trees.collect::<Result<_>>().map(Tree::Tuple)
            }
        }
    }

    /// The same tree with each leaf replaced by its number.
    pub(crate) fn numbered(&self) -> Result<Tree<usize>> {
        let mut numbers = 0..;
        self.try_map(&mut |_| Ok(numbers.next().unwrap_or_default()))
    }

    /// The path of the leaf with that number.
    pub(crate) fn path_of(&self, mut number: usize) -> Vec<usize> {
        let (mut tree, mut path) = (self, Vec::new());
        'down: while let Self::Tuple(trees) = tree {
            for (index, part) in trees.iter().enumerate() {
                match number.checked_sub(part.leaves().count()) {
                    Some(rest) => number = rest,
                    None => {
                        tree = part;
                        path.push(index);
                        continue 'down;
                    }
                }
            }
            break;
        }
        path
    }

    /// Whether both trees nest alike. The recursion is bounded by the depth of `self`, so `other`
    /// can be unchecked input.
    pub(crate) fn has_same_structure<U>(&self, other: &Tree<U>) -> bool {
        match (self, other) {
            (Self::Leaf(_), Tree::Leaf(_)) => true,
            (Self::Tuple(own), Tree::Tuple(others)) => {
                own.len() == others.len()
                    && own.iter().zip(others).all(|(a, b)| a.has_same_structure(b))
            }
            _ => false,
        }
    }
}

impl<T: fmt::Display> fmt::Display for Tree<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leaf(leaf) => leaf.fmt(f),
            Self::Tuple(trees) => {
                write!(f, "({})", trees.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl<T, A: Into<Self>> From<Vec<A>> for Tree<T> {
    fn from(parts: Vec<A>) -> Self {
        Self::Tuple(parts.into_iter().map(Into::into).collect())
    }
}

macro_rules! tuples {
    (@one $($part:ident)*) => {
        impl<T, $($part: Into<Self>),*> From<($($part,)*)> for Tree<T> {
            #[allow(non_snake_case)]
            fn from(($($part,)*): ($($part,)*)) -> Self {
                Self::Tuple(vec![$($part.into()),*])
            }
        }
    };
    () => { tuples!(@one); };
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
