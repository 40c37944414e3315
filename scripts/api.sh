# shellcheck shell=bash disable=SC2154
# The listing of the hand-written public API, read from rustdoc's pages. Part of ./x.

# One line for each declaration, impl, inherent method and associated type on a page. Left out is
# what changes with the compiler: blanket impls, the methods of others' traits, newer auto
# traits, and the attributes of variants.
declarations() {
    tr '\n' ' ' <"$1" | sed -E 's/id="blanket-implementations".*//
        s/id="deref-methods.*id="trait-implementations"//
        s/id="aliased-type".*//
        s/<h2 id="variants".*<h2 id="implementations"//
        s/<summary class="hideme">[^<]*<span>[^<]*<\/span><\/summary>//g
        s/<(pre class="rust item-decl"|h[34] class="code-header")>/\n@/g
        s/<\/(pre|h3|h4)>/\n/g' |
        sed -E '/^@/!d; s/^@//; s/<div class="(where|code-attribute)">/ /g; s/(\])<\/div>/\1 /g; s/<[^>]*>//g
            s/&lt;/</g; s/&gt;/>/g; s/&quot;/"/g; s/&#39;/'\''/g; s/&amp;/\&/g; s/ⓘ//g
            s/\/\/ (Required|Provided) methods?//g; s/#\[(repr|must_use)[^]]*\]//g
            s/([{,] *)#\[non_exhaustive\]/\1/g; /^ *#\[non_exhaustive\] *[A-Z]/d
            s/ +/ /g; s/\( /(/g; s/, ?\)/)/g; s/,? *$//; s/^ //' |
        grep -E '^(#|pub |impl|type |macro)' |
        grep -vE '^impl(<.*>)? !?(Freeze|UnsafeUnpin|Structural[A-Za-z]*|(Ref)?UnwindSafe) for' |
        awk '!/^impl/ || !seen[$0]++' | sort_impls || true
}

# Rustdoc's order of them changes with unrelated edits. Each keeps the lines that follow it.
sort_impls() {
    awk '/^impl/ { key = $0 } { print key "\t" $0 }' | LC_ALL=C sort --stable -t $'\t' -k1,1 | cut -f2-
}

list_api() {
    local docs crate page name
    docs=$(target_dir)/doc
    RUSTDOCFLAGS="-D warnings" workspace doc --quiet --workspace --all-features --no-deps --lib
    for crate in cuda_rs cuda_sys cuda_toolkit nvvm_sys; do
        grep -oE '<code>pub use .*;</code>' "$docs/$crate/index.html" | sed -E 's/<\/code>/\n/g' |
            sed -nE "s/.*<code>//; s/<[^>]*>//g; s/^pub use (bytemuck|cuda_sys|half)/$crate: &/p" | uniq || true
        grep -oE '<li><a href="[^"#]*\.html"' "$docs/$crate/all.html" | cut -d'"' -f2 |
            sed -E 's/^(.*\/)?[a-z]+\.([^.]*)\.html$/\1\2 &/' | LC_ALL=C sort |
            while read -r name page; do
                # What has a C name is the header's.
                [[ $crate == *_sys && ! $page =~ fn\.[a-z_]+\.html ]] && continue
                printf '%s::%s\n' "$crate" "${name//\//::}"
                declarations "$docs/$crate/$page" | sed -E 's/^/    /; /pub enum/s/\}, ([A-Z])/},\n        \1/g'
            done
    done
}

# A toolkit before 12.0 has no nvJitLink, and so nvvm-sys has no module for it.
check_api() {
    step "the public API"
    local absent=
    [[ $(workspace run --quiet -p cuda-toolkit) != 'CUDA 11.'* ]] || absent='/^nvvm_sys::nvjitlink::/,+1d'
    list_api | diff -u <(sed "$absent" "$root/docs/api.txt") - ||
        die "the public API has changed. If that breaks no program, run: ./x api >docs/api.txt"
}
