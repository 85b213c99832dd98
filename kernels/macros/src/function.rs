//! A function's signature, and the description of it that the library reads.

use crate::body::Body;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    FnArg, GenericParam, Generics, Ident, Item, ItemFn, Pat, PatType, ReturnType, Stmt, Type,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Kernel,
    Callee,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Item,
    Value,
    View { writable: bool },
}

pub struct Param {
    /// The parameter's name, or a generated one if its pattern is no name.
    pub name: Ident,
    /// The type as the user wrote it.
    pub host_type: Type,
    /// The type that the body sees, with `View` for `UsmRef`.
    pub device_type: Type,
    pub class: Class,
}

pub struct Function {
    /// The function, with device types for its parameters.
    pub item: ItemFn,
    pub params: Vec<Param>,
    /// The function's generics, with a `'static` bound on each type.
    pub generics: Generics,
    /// The items that make `__Instance` a `Source`, and any errors.
    pub description: TokenStream,
}

/// The last segment of a type that is a path.
pub fn last_segment(ty: &Type) -> Option<&syn::PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last(),
        Type::Group(inner) => last_segment(&inner.elem),
        _ => None,
    }
}

fn param(number: usize, typed: &mut PatType, role: Role, body: &mut Body) -> Param {
    let name = match &*typed.pat {
        Pat::Ident(named) => named.ident.clone(),
        _ => format_ident!("argument{number}", span = Span::mixed_site()),
    };
    let host_type = (*typed.ty).clone();
    let (target, writable) = match &host_type {
        Type::Reference(reference) => (&*reference.elem, Some(reference.mutability)),
        other => (other, None),
    };
    let type_name = last_segment(target).map_or(String::new(), |last| last.ident.to_string());
    let is_array = type_name.starts_with("Usm") || type_name.starts_with("Array");
    let class = match (&*type_name, writable) {
        ("Item", None) => Class::Item,
        ("UsmRef", Some(mutability)) => {
            let generics = last_segment(target).map(|last| &last.arguments);
            *typed.ty = syn::parse_quote_spanned!(host_type.span()=>
                &#mutability ::usm_ndarray::kernel::View #generics);
            Class::View { writable: mutability.is_some() }
        }
        _ if is_array
            || matches!(target, Type::Slice(_))
            || type_name == "Vec"
            || (role == Role::Kernel && writable.is_some()) =>
        {
            let message = "a kernel cannot reach host memory: take numbers by value and arrays as \
                `&UsmRef<T, D>` or `&mut UsmRef<T, D>`, and make those with \
                `UsmArray::from_ndarray` or `from_usm`";
            body.reject(&host_type, message);
            Class::Item
        }
        _ => Class::Value,
    };
    Param { name, host_type, device_type: (*typed.ty).clone(), class }
}

fn check_header(item: &ItemFn, role: Role, body: &mut Body) {
    let sig = &item.sig;
    let qualifiers = [
        sig.asyncness.to_token_stream(),
        sig.unsafety.to_token_stream(),
        sig.abi.to_token_stream(),
    ];
    for qualifier in qualifiers.into_iter().filter(|tokens| !tokens.is_empty()) {
        body.reject(qualifier, "code for a device is a plain `fn`: remove this");
    }
    for lifetime in sig.generics.lifetimes() {
        body.reject(lifetime, "code for a device names no lifetimes: leave them out");
    }
    if let Some(receiver) = sig.receiver() {
        body.reject(receiver, "code for a device cannot be a method: make it a free function");
    }
    if role == Role::Kernel && matches!(sig.output, ReturnType::Type(..)) {
        body.reject(&sig.output, "a kernel returns nothing: write to a `&mut UsmRef` argument");
    }
}

impl Function {
    pub fn new(mut item: ItemFn, role: Role) -> Self {
        let mut body = Body::default();
        check_header(&item, role, &mut body);
        let mut params = Vec::new();
        for (number, input) in item.sig.inputs.iter_mut().enumerate() {
            if let FnArg::Typed(typed) = input {
                params.push(param(number, typed, role, &mut body));
            }
        }
        let has_array = params.iter().any(|param| matches!(param.class, Class::View { .. }));
        if role == Role::Kernel && !has_array && body.errors.is_empty() {
            let message =
                "a kernel runs where its arrays are, so it needs a `&mut UsmRef` argument";
            body.reject(&item.sig.ident, message);
        }
        let mut generics = item.sig.generics.clone();
        let types: Vec<Ident> = generics.type_params().map(|param| param.ident.clone()).collect();
        let bounds =
            types.iter().map(|ty| -> syn::WherePredicate { syn::parse_quote!(#ty: 'static) });
        generics.make_where_clause().predicates.extend(bounds);

        let mut function = Self { item, params, generics, description: TokenStream::new() };
        function.description = function.describe(role, body);
        function
    }

    /// The type that stands for one instance.
    pub fn instance_type(&self) -> TokenStream {
        let (_, arguments, _) = self.generics.split_for_impl();
        quote!(__Instance #arguments)
    }

    fn describe(&self, role: Role, mut body: Body) -> TokenStream {
        let ItemFn { sig, block, .. } = &self.item;
        let mut typed: Vec<PatType> = (sig.inputs.iter().cloned())
            .filter_map(|input| if let FnArg::Typed(typed) = input { Some(typed) } else { None })
            .collect();
        let patterns: Vec<_> = typed.iter_mut().map(|typed| body.pattern(&mut typed.pat)).collect();
        let names = self.params.iter().map(|param| param.name.unraw().to_string());

        // The leaves are computed outside the closure, and may need these.
        let mut block = block.clone();
        let is_item = |stmt: &mut Stmt| matches!(stmt, Stmt::Item(Item::Const(_) | Item::Use(_)));
        let items: Vec<Stmt> = block.stmts.extract_if(.., is_item).collect();
        body.reject_cfg(block.to_token_stream());
        let tree = body.block(&mut block);

        let inputs = self.params.iter().filter(|_| role == Role::Kernel).map(|param| {
            let Param { host_type, class, .. } = param;
            match class {
                Class::Item => quote!(__usm::Input::Item),
                _ => quote_spanned!(host_type.span()=> <#host_type as __usm::Parameter>::input()),
            }
        });
        let arguments = self.generics.params.iter().filter_map(|param| match param {
            GenericParam::Type(syn::TypeParam { ident, .. }) => {
                Some(quote!(__usm::name::<#ident>()))
            }
            GenericParam::Const(syn::ConstParam { ident, .. }) => {
                Some(quote!(::std::string::ToString::to_string(&#ident)))
            }
            GenericParam::Lifetime(_) => None,
        });
        let host_types = self.params.iter().map(|param| &param.host_type);
        let types = self.generics.type_params().map(|param| &param.ident);
        let (generics, _, bounds) = self.generics.split_for_impl();
        let (name, instance) = (sig.ident.unraw().to_string(), self.instance_type());
        let output = match &sig.output {
            ReturnType::Default => quote!(-> ()),
            output => output.to_token_stream(),
        };
        // A device function's host copy already gives its warnings.
        let lints = match role {
            Role::Kernel => self.lints(),
            Role::Callee => quote!(#[allow(warnings, unused, clippy::all, clippy::pedantic)]),
        };
        let Body { slots, leaves, bindings, errors, .. } = body;
        let code = errors.is_empty().then(|| {
            quote! {
                #(#items)*
                #(let #slots = __usm::Slot::new();)*
                let _ = |#(#typed),*| #output #block;
            }
        });
        let leaves = leaves.iter().filter(|_| errors.is_empty());
        let errors = errors.iter().map(syn::Error::to_compile_error);
        quote! {
            #(#errors)*

            #[doc(hidden)]
            pub struct __Instance #generics(::core::marker::PhantomData<(#(fn(&#types),)*)>)
            #bounds;

            // SAFETY: this is the macros' own description.
            #lints
            unsafe impl #generics __usm::Source for #instance #bounds {
                fn describe() -> __usm::Function {
                    let _: ::core::marker::PhantomData<fn(#(#host_types),*)>;
                    #code
                    __usm::Function {
                        name: #name,
                        generics: ::std::vec![#(#arguments),*],
                        params: &[#((#names, #patterns)),*],
                        inputs: ::std::vec![#(#inputs),*],
                        bindings: #bindings,
                        body: &#tree,
                        leaves: ::std::vec![#(#leaves),*],
                    }
                }
            }
        }
    }

    /// Its attributes with one of these names.
    pub fn attributes(&self, names: &[&str]) -> TokenStream {
        let is_wanted =
            |attr: &&syn::Attribute| names.iter().any(|name| attr.path().is_ident(name));
        self.item.attrs.iter().filter(is_wanted).map(ToTokens::to_token_stream).collect()
    }

    pub fn lints(&self) -> TokenStream {
        self.attributes(&["allow", "expect", "warn", "deny"])
    }
}
