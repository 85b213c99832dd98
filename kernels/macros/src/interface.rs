//! What users call: a type with the function's name, and its associated functions.

use crate::function::{Class, Function, last_segment};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Ident, ReturnType, Type};

/// The type, and its associated functions within a scope of their own.
fn wrap(function: &Function, docs: &TokenStream, items: &TokenStream) -> TokenStream {
    let (vis, name, description) =
        (&function.item.vis, &function.item.sig.ident, &function.description);
    quote! {
        #docs
        #[allow(non_camel_case_types, dead_code)]
        #vis enum #name {}

        #[allow(dead_code, clippy::multiple_bound_locations, clippy::too_many_arguments)]
        const _: () = {
            use ::usm_ndarray::kernel::__private as __usm;
            #description
            #items
        };
    }
}

/// `specialize`, and the type that its result dereferences to.
fn specialization(name: &Ident, methods: &TokenStream) -> TokenStream {
    quote! {
        #[doc(hidden)]
        pub struct __Specialized(__usm::Dispatcher);

        impl __Specialized {
            #methods
        }

        impl __usm::Entry for #name {
            type Methods = __Specialized;

            fn methods(dispatcher: __usm::Dispatcher) -> __Specialized {
                __Specialized(dispatcher)
            }
        }

        impl #name {
            /// Compiles it now, for these signatures and no others.
            ///
            /// # Errors
            /// If a signature lacks a rank, or cannot be compiled for its device.
            pub fn specialize(
                signatures: impl ::core::iter::IntoIterator<Item = __usm::Signature<#name>>,
            ) -> __usm::Result<__usm::Specialized<#name>> {
                __usm::specialize(signatures)
            }
        }
    }
}

pub fn kernel(function: &Function) -> TokenStream {
    let (name, instance) = (&function.item.sig.ident, function.instance_type());
    let (generics, _, bounds) = function.generics.split_for_impl();
    let range = Ident::new("range", Span::mixed_site());
    let passed = function.params.iter().filter(|param| param.class != Class::Item);
    let (names, types): (Vec<_>, Vec<_>) =
        passed.map(|param| (&param.name, &param.host_type)).unzip();
    let launches = |receiver: TokenStream, dispatcher: TokenStream| {
        let params = quote!(#receiver #range: impl ::core::convert::Into<__usm::NdRange>,
            #(#names: #types),*);
        let args = quote!(__usm::instance::<#instance>(), &#range.into(),
            &[#(__usm::Parameter::argument(#names)),*]);
        quote! {
            /// Runs the kernel over a range, on the queue of its arrays, with every index checked.
            ///
            /// # Errors
            /// If an index is out of range, the arrays are on two queues, the range does not suit
            /// the kernel, or the kernel cannot be compiled for the device.
            pub fn launch #generics(#params) -> __usm::Result<()> #bounds {
                #dispatcher.launch(#args)
            }

            /// Queues the kernel with no checks on its indices, and does not wait.
            ///
            /// # Errors
            /// As for `launch`, except that indices are not checked.
            ///
            /// # Safety
            /// Every index is in range. An element that one work-item writes is used by no other,
            /// unless both use atomic methods or a barrier of their group comes between.
            pub unsafe fn launch_unchecked #generics(#params) -> __usm::Result<()> #bounds {
                // SAFETY: the caller makes the same promise.
                unsafe { #dispatcher.launch_unchecked(#args) }
            }
        }
    };
    let jit = launches(quote!(), quote!(__usm::Dispatcher::JIT));
    let specialization = specialization(name, &launches(quote!(&self,), quote!(self.0)));
    let items = quote! {
        impl #name {
            #jit

            /// The signature of a launch whose arrays all have this queue and kind of memory.
            pub fn signature #generics(at: impl __usm::Placement) -> __usm::Signature<#name>
            #bounds {
                __usm::kernel_signature(__usm::instance::<#instance>(), at)
            }
        }
        #specialization
    };
    wrap(function, &function.attributes(&["doc", "deprecated"]), &items)
}

pub fn device_fn(function: &Function) -> TokenStream {
    let (host, instance) = (&function.item, function.instance_type());
    let (generics, _, bounds) = function.generics.split_for_impl();
    let (name, device_types) =
        (&host.sig.ident, function.params.iter().map(|param| &param.device_type));
    let output = match &host.sig.output {
        ReturnType::Type(_, ty) => (**ty).clone(),
        ReturnType::Default => syn::parse_quote!(()),
    };
    let map = is_mappable(function, &output).then(|| map(function, &output));
    let items = quote! {
        impl #name {
            #[doc(hidden)]
            pub fn __call #generics(#(_: #device_types),*) -> (#output, #instance) #bounds {
                ::core::unreachable!()
            }
        }
        #map
    };
    let docs = format!("The device function [`{name}()`], for kernels and expressions.");
    let wrap = wrap(function, &quote!(#[doc = #docs]), &items);
    quote! {
        #[allow(dead_code)]
        #host
        #wrap
    }
}

/// Whether it looks like a function from elements to an element.
fn is_mappable(function: &Function, output: &Type) -> bool {
    let is_element = |ty: &Type| {
        let others = ["usize", "isize", "Item", "Local"];
        last_segment(ty).is_some_and(|last| others.iter().all(|other| last.ident != other))
    };
    let mut types = function.params.iter().map(|param| &param.host_type).chain([output]);
    !function.params.is_empty() && types.all(is_element)
}

fn map(function: &Function, output: &Type) -> TokenStream {
    let (name, instance) = (&function.item.sig.ident, function.instance_type());
    let (names, types): (Vec<_>, Vec<_>) =
        function.params.iter().map(|param| (&param.name, &param.host_type)).unzip();
    let operands: Vec<_> = (0..names.len()).map(|i| format_ident!("__Operand{i}")).collect();

    // The `for<>` binder defers the bound, so that a false one (for an alias of a tuple) is an
    // error only where `map` is called.
    let mut plain = function.generics.clone();
    for ty in types.iter().chain([&output]) {
        plain.make_where_clause().predicates.push(syn::parse_quote!(for<'__b> #ty: __usm::Element));
    }
    let (generics, _, bounds) = plain.split_for_impl();
    let (own, mut dim, mut broadcasts) = (&plain.params, quote!(__Operand0::Dim), Vec::new());
    for operand in &operands[1..] {
        broadcasts.push(quote!(#dim: __usm::DimMax<#operand::Dim>));
        dim = quote!(__usm::Max<#dim, #operand::Dim>);
    }
    let (own, predicates) = (own.iter(), bounds.iter().flat_map(|bounds| &bounds.predicates));
    let header = quote!(map<'__a, #(#own,)* #(#operands),*>);
    let result = quote!(__usm::Expression<'__a, #output, #dim>
        where #(#predicates,)* #(#operands: __usm::Operand<'__a, #types>,)* #(#broadcasts,)*);
    let (first, rest, first_type, rest_types) = (names[0], &names[1..], types[0], &types[1..]);
    let map = |receiver: TokenStream, dispatcher: TokenStream| {
        quote! {
            /// The function of each element of operands that broadcast together.
            pub fn #header(#receiver #(#names: #operands),*) -> #result {
                __usm::Operands::new::<#first_type, _>(#first)
                    #(.and::<#rest_types, _>(#rest))*
                    .map(&#dispatcher, __usm::instance::<#instance>())
            }
        }
    };
    let jit = map(quote!(), quote!(__usm::Dispatcher::JIT));
    let specialization = specialization(name, &map(quote!(&self,), quote!(self.0)));
    quote! {
        impl #name {
            #jit

            /// The signature of one instance.
            pub fn signature #generics() -> __usm::Signature<#name> #bounds {
                let inputs = ::std::vec![#(<#types as __usm::Parameter>::input()),*];
                __usm::function_signature(__usm::instance::<#instance>(), inputs)
            }
        }
        #specialization
    }
}
