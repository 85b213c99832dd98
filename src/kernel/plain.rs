//! Plain data: the types that a kernel can hold in a variable or take by value.

use crate::element::{Element, Scalar, dtype};
use smallvec::SmallVec;
use usm_kernels::DType;
use usm_kernels::lang::syntax::Type;

/// The bits of each part of each element of a value, in order.
pub type Bits = SmallVec<[u64; 2]>;

/// Elements, `usize`, `isize`, and tuples and arrays of those. Other crates cannot name it.
#[diagnostic::on_unimplemented(
    message = "kernels cannot hold a `{Self}`",
    label = "not a number, nor a tuple or an array of numbers",
    note = "bound a generic type by `Element`, `Numeric` or `Float`"
)]
pub trait Plain: Copy + 'static {
    fn ty() -> Type;
    fn flatten(&self, bits: &mut Bits);

    fn bits(&self) -> Bits {
        let mut bits = Bits::new();
        self.flatten(&mut bits);
        bits
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element> Plain for T {
    fn ty() -> Type {
        Type::Scalar(dtype::<T>())
    }

    fn flatten(&self, bits: &mut Bits) {
        bits.extend_from_slice(&Scalar::new(*self).parts[..dtype::<T>().parts()]);
    }
}

macro_rules! sizes {
    ($($t:ty: $dtype:ident),*) => { $(
        #[diagnostic::do_not_recommend]
        impl Plain for $t {
            fn ty() -> Type {
                Type::Scalar(DType::$dtype)
            }

            fn flatten(&self, bits: &mut Bits) {
                bits.push(*self as u64);
            }
        }
    )* };
}
sizes!(usize: U64, isize: I64);

#[diagnostic::do_not_recommend]
impl<T: Plain, const N: usize> Plain for [T; N] {
    fn ty() -> Type {
        Type::Array(T::ty().into(), N)
    }

    fn flatten(&self, bits: &mut Bits) {
        self.iter().for_each(|element| element.flatten(bits));
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($t:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<$first: Plain, $($t: Plain),*> Plain for ($first, $($t),*) {
            fn ty() -> Type {
                Type::Tuple(vec![$first::ty(), $($t::ty()),*])
            }

            #[allow(non_snake_case)]
            fn flatten(&self, bits: &mut Bits) {
                let ($first, $($t),*) = self;
                $first.flatten(bits);
                $($t.flatten(bits);)*
            }
        }
        tuples!($($t)*);
    };
}
tuples!(A B C D E F G H);
