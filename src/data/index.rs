//! A type for each kind of position, so that one is never taken for another.

use std::{
    marker::PhantomData,
    ops::{Deref, DerefMut, Index, IndexMut},
};

/// Defines a position that counts from 0.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident($integer:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name($integer);

        impl $name {
            #[inline]
            pub const fn new(index: usize) -> Self {
                Self(index as $integer)
            }

            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<usize> for $name {
            #[inline]
            fn from(index: usize) -> Self {
                Self::new(index)
            }
        }

        impl From<$name> for usize {
            #[inline]
            fn from(position: $name) -> Self {
                position.index()
            }
        }
    };
}

pub(crate) use index_type;

index_type! {
    /// One of the features that pass the filters, in the table's order.
    Feature(u32)
}

index_type! {
    /// One of the samples that are kept, in the table's order.
    Sample(u32)
}

index_type! {
    /// A column of the whole table, before any sample is dropped.
    TableColumn(u32)
}

pub(crate) type ByFeature<T> = Indexed<Feature, T>;
pub(crate) type BySample<T> = Indexed<Sample, T>;

/// A value for each position of the kind `I`, which alone can index it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Indexed<I, T>(Vec<T>, PhantomData<I>);

impl<I: From<usize>, T> Indexed<I, T> {
    pub fn filled(value: T, count: usize) -> Self
    where
        T: Clone,
    {
        vec![value; count].into()
    }

    pub fn positions(&self) -> impl ExactSizeIterator<Item = I> + Clone + use<I, T> {
        (0..self.len()).map(I::from)
    }

    pub fn enumerate(&self) -> impl ExactSizeIterator<Item = (I, &T)> + Clone {
        self.positions().zip(self.iter())
    }
}

impl<I: Into<usize>, T> Index<I> for Indexed<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, position: I) -> &T {
        &self.0[position.into()]
    }
}

impl<I: Into<usize>, T> IndexMut<I> for Indexed<I, T> {
    #[inline]
    fn index_mut(&mut self, position: I) -> &mut T {
        &mut self.0[position.into()]
    }
}

impl<I, T> Deref for Indexed<I, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<I, T> DerefMut for Indexed<I, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<I, T> Default for Indexed<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for Indexed<I, T> {
    fn from(values: Vec<T>) -> Self {
        Self(values, PhantomData)
    }
}

impl<I, T> FromIterator<T> for Indexed<I, T> {
    fn from_iter<V: IntoIterator<Item = T>>(values: V) -> Self {
        Vec::from_iter(values).into()
    }
}
