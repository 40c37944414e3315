//! Every file that a source may reach, with the file that each of its includes means.
//!
//! The tree follows every `#include`, whatever `#if` surrounds it. So it holds more than a compiler
//! reads, but lacks the files that are included through a macro.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::directives::{Directives, Include};
use super::search::{Entry, Found, Lookup, StandIns, SystemDir, normal_name, toolkit_dirs};
use crate::Result;
use crate::image::{self, text};
use crate::program::Source;
use crate::program::inputs::{Method, digest_of, stamp};
use crate::program::source::in_file;

/// How the `#error` begins that stands for a header which is not text.
pub(crate) const UNREADABLE: &str = "this header cannot be read:";

/// The folders of libcu++, CUB and Thrust, of which a user may have another copy.
const CCCL_FOLDERS: [&str; 4] = ["cub/", "cuda/", "nv/", "thrust/"];

/// An index into [`Tree::files`].
pub(crate) type FileId = usize;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Place {
    /// The macros and includes that the source's options put ahead of it.
    Options,
    Main,
    /// A header of [`Source::header`], by name.
    Memory(String),
    /// A header of the user's on disk.
    User(PathBuf),
    /// One of our stand-ins, by name.
    StandIn(String),
    /// A header of the toolkit or the host, or one that only those include.
    System(PathBuf),
}

/// `Place::User` or `Place::System`, for a file on disk that turns out not to be installed.
type PlaceOf = fn(PathBuf) -> Place;

#[derive(Clone)]
pub(crate) struct File {
    pub place: Place,
    /// The decoded text. It is not kept for an installed header or a stand-in.
    pub text: Vec<u8>,
    /// Whether decoding changed a file on disk, so that a compiler could misread it.
    pub is_decoded: bool,
    pub directives: Arc<Directives>,
    /// For each include, an index into [`Tree::lookups`].
    pub(super) lookups: Vec<usize>,
    /// Where the file's `#include_next` starts on the search path.
    next: usize,
    /// The canonical path and the fingerprint of a file on disk.
    pub(super) identity: Option<(PathBuf, Method, Vec<u8>)>,
}

impl File {
    fn in_memory(place: Place, text: Vec<u8>) -> Self {
        let directives = Arc::new(Directives::of(&text));
        let lookups = Vec::new();
        Self { place, text, is_decoded: false, directives, lookups, next: 1, identity: None }
    }

    pub fn is_users(&self) -> bool {
        !matches!(self.place, Place::StandIn(_) | Place::System(_))
    }

    /// Whether a package manager keeps it.
    pub fn is_installed(&self) -> bool {
        matches!(self.identity, Some((_, Method::Metadata, _)))
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.place {
            Place::User(path) | Place::System(path) => Some(path),
            _ => None,
        }
    }
}

/// What decides a search's result, apart from the files on disk.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Query {
    name: String,
    /// The folder among the headers in memory that is tried first.
    beside_in_memory: Option<PathBuf>,
    /// The folder on disk that is tried next.
    beside: Option<PathBuf>,
    /// The first place on the search path that is tried, if there is one so far on.
    start: usize,
    is_users: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Tree {
    pub files: Vec<File>,
    /// The folder that the source lies in, or would if it were a file.
    pub folder: PathBuf,
    pub(super) search_path: Vec<Entry>,
    pub(super) lookups: Vec<Lookup>,
    /// The query of each lookup.
    queries: Vec<Query>,
    lookup_of: HashMap<Query, usize>,
    /// The files on disk, by canonical path.
    on_disk: HashMap<PathBuf, Vec<FileId>>,
    file_at: HashMap<(PathBuf, usize), FileId>,
    /// The canonical paths of the folders whose files are system headers.
    installed: Vec<PathBuf>,
    /// The files before this one have had their includes looked up.
    followed: usize,
}

impl Tree {
    pub const OPTIONS: FileId = 0;
    pub const MAIN: FileId = 1;

    /// The user's own files.
    pub fn new(source: &Source) -> Result<Self> {
        let main = File::in_memory(Place::Main, source.contents()?);
        let mut files = vec![File::in_memory(Place::Options, source.opening()?.into()), main];
        let mut in_memory = BTreeMap::new();
        for (name, bytes) in &source.cpp.headers {
            let text = text::decode(bytes).map_err(|error| in_file(name, error))?;
            in_memory.entry(normal_name(name)).or_insert_with_key(|name| {
                files.push(File::in_memory(Place::Memory(name.clone()), text));
                files.len() - 1
            });
        }
        let mut search_path = vec![Entry::Memory(in_memory)];
        search_path.extend(source.include_dirs().into_iter().map(Entry::Dir));
        let installed = toolkit_dirs().iter().flat_map(|dir| dir.canonicalize()).collect();
        let mut tree =
            Self { files, folder: source.folder(), search_path, installed, ..Self::default() };
        tree.follow();
        Ok(tree)
    }

    /// Searches on among our stand-ins, for the includes that have no file yet.
    pub fn search_stand_ins(&mut self, stand_ins: &'static StandIns) {
        self.search_path.push(Entry::StandIns(stand_ins));
        self.resume_lookups();
    }

    /// Adds a text of ours that is included ahead of the source.
    pub fn add_prelude(&mut self, text: &str) {
        self.files.push(File::in_memory(Place::StandIn(String::new()), text.into()));
        self.follow();
    }

    /// Searches on in the system's folders, for the includes that have no file yet.
    pub fn search_system(&mut self, dirs: &[SystemDir]) {
        self.search_path.extend(dirs.iter().map(|dir| Entry::Dir(dir.path.clone())));
        let installed = dirs.iter().filter(|dir| dir.is_installed);
        self.installed.extend(installed.flat_map(|dir| dir.path.canonicalize()));
        self.resume_lookups();
    }

    fn resume_lookups(&mut self) {
        for index in 0..self.lookups.len() {
            if self.lookups[index].file.is_none() {
                let found =
                    self.lookups[index].resume(&self.search_path, &self.queries[index].name);
                self.settle(index, found);
            }
        }
        self.follow();
    }

    /// Adds a file that no include of the tree leads to.
    pub(super) fn add_unforeseen(&mut self, path: &Path) {
        self.file_on_disk(path, 0, Place::User);
        self.follow();
    }

    /// The files that have this canonical path.
    pub(super) fn files_at(&self, real: &Path) -> &[FileId] {
        self.on_disk.get(real).map_or(&[], Vec::as_slice)
    }

    /// A file's includes, each with the search for it.
    pub fn includes(&self, file: FileId) -> impl Iterator<Item = (&Include, &Lookup)> {
        let file = &self.files[file];
        file.directives.includes.iter().zip(file.lookups.iter().map(|&index| &self.lookups[index]))
    }

    /// The files of the user's, with their indices.
    pub fn users_files(&self) -> impl Iterator<Item = (FileId, &File)> {
        self.files.iter().enumerate().filter(|(_, file)| file.is_users())
    }

    /// The folder on disk in which a file's quoted includes are looked for first.
    pub fn folder_of(&self, file: FileId) -> Option<PathBuf> {
        match &self.files[file].place {
            Place::Options => Some(".".into()),
            Place::Main => Some(self.folder.clone()),
            Place::Memory(name) => Some(self.folder.join(name).with_file_name("")),
            Place::User(path) | Place::System(path) => path.parent().map(Path::to_owned),
            Place::StandIn(_) => None,
        }
    }

    /// Looks up the includes of each new file, which may add more files.
    fn follow(&mut self) {
        while self.followed < self.files.len() {
            let file = self.followed;
            self.followed += 1;
            let directives = self.files[file].directives.clone();
            let lookups = directives.includes.iter().map(|include| self.look_up(file, include));
            self.files[file].lookups = lookups.collect();
        }
    }

    fn query(&self, file: FileId, include: &Include) -> Query {
        let includer = &self.files[file];
        let name = include.name.clone();
        let mut query = Query { name, is_users: includer.is_users(), ..Query::default() };
        let is_for_nvrtc = self.search_path.iter().any(|entry| matches!(entry, Entry::StandIns(_)));
        if is_for_nvrtc && include.is_not_for_nvrtc && !query.is_users {
            // <cuda_fp16.h> would otherwise lead through <utility> to hundreds of files.
            query.start = usize::MAX;
        } else if include.is_next && !matches!(includer.place, Place::Options | Place::Main) {
            query.start = includer.next;
        } else if include.is_quoted {
            query.beside = self.folder_of(file);
            query.beside_in_memory = match &includer.place {
                Place::Options | Place::Main => Some(PathBuf::new()),
                Place::Memory(name) => Some(Path::new(name).with_file_name("")),
                _ => None,
            };
        }
        query
    }

    fn look_up(&mut self, file: FileId, include: &Include) -> usize {
        let query = self.query(file, include);
        if let Some(&index) = self.lookup_of.get(&query) {
            return index;
        }
        let Entry::Memory(in_memory) = &self.search_path[0] else { unreachable!() };
        let name = &query.name;
        let mut lookup = Lookup { next: query.start, ..Lookup::default() };
        let beside_name = query.beside_in_memory.as_ref().map(|dir| normal_name(dir.join(name)));
        let found = beside_name
            .and_then(|name| in_memory.get(&name).copied().map(Found::Memory))
            .or_else(|| lookup.try_dir(query.beside.as_ref()?, name))
            .or_else(|| lookup.resume(&self.search_path, name));

        let index = self.lookups.len();
        self.lookups.push(lookup);
        self.queries.push(query.clone());
        self.lookup_of.insert(query, index);
        self.settle(index, found);
        index
    }

    /// Gives a lookup its result.
    fn settle(&mut self, index: usize, found: Option<Found>) {
        match found {
            None => {}
            Some(Found::Memory(file)) => self.lookups[index].file = Some(file),
            Some(Found::StandIn(directives)) => {
                let place = Place::StandIn(normal_name(&self.queries[index].name));
                let known = self.files.iter().position(|file| file.place == place);
                self.lookups[index].file = Some(known.unwrap_or(self.files.len()));
                if known.is_none() {
                    self.files.push(File { directives, ..File::in_memory(place, Vec::new()) });
                }
            }
            Some(Found::Disk(path)) => {
                let query = &self.queries[index];
                let is_users = query.is_users && !is_in_cccl(&query.name);
                let place = if is_users { Place::User } else { Place::System };
                let file = self.file_on_disk(&path, self.lookups[index].next, place);
                self.lookups[index].file = Some(file);
                self.lookups[index].path = Some(path);
            }
        }
    }

    /// The file at a path, which is read if it is new. `next` is as in [`Lookup`].
    fn file_on_disk(&mut self, path: &Path, next: usize, place: PlaceOf) -> FileId {
        if let Some(&file) = self.file_at.get(&(path.into(), next)) {
            return file;
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        let known = self.files_at(&real).iter().find(|&&file| self.is_alike(file, path, next));
        let file = known.copied().unwrap_or(self.files.len());
        if known.is_none() {
            self.on_disk.entry(real.clone()).or_default().push(file);
            self.files.push(File { next, ..self.read(path, real, place) });
        }
        self.file_at.insert((path.into(), next), file);
        file
    }

    /// Whether a file means the same when it is reached by another path. A link looks for quoted
    /// includes in its own folder, not in its target's.
    fn is_alike(&self, file: FileId, path: &Path, next: usize) -> bool {
        let known = &self.files[file];
        let folder = |path: &Path| path.parent()?.canonicalize().ok();
        let has_next = known.directives.includes.iter().any(|include| include.is_next);
        if has_next && known.next != next {
            return false;
        }
        known.directives.has_pragma_once || known.path().and_then(folder) == folder(path)
    }

    fn read(&self, path: &Path, real: PathBuf, place: PlaceOf) -> File {
        // A toolkit's folder may hold links to its files.
        let folder = || path.parent()?.canonicalize().ok();
        let is_installed = |path: &Path| self.installed.iter().any(|dir| path.starts_with(dir));
        if is_installed(&real) || folder().is_some_and(|folder| is_installed(&folder)) {
            let (stamp, directives) = installed_header(&real);
            let identity = Some((real, Method::Metadata, stamp));
            let empty = File::in_memory(Place::System(path.into()), Vec::new());
            return File { directives, identity, ..empty };
        }
        let bytes = image::read(path);
        let fingerprint = bytes.as_ref().map_or(Vec::new(), |bytes| digest_of(bytes).into());
        let decoded = bytes.and_then(|bytes| Ok((text::decode(&bytes)?, bytes)));
        let is_decoded = decoded.as_ref().map_or(true, |(text, bytes)| text != bytes);
        // A header that is not text must fail only if it is really included.
        let text = decoded
            .map_or_else(|error| format!("#error {UNREADABLE} {error}").into(), |(text, _)| text);
        let identity = Some((real, Method::Contents, fingerprint));
        File { is_decoded, identity, ..File::in_memory(place(path.into()), text) }
    }
}

fn is_in_cccl(name: &str) -> bool {
    CCCL_FOLDERS.iter().any(|folder| name.starts_with(folder))
        && toolkit_dirs().iter().any(|dir| dir.join(name).is_file())
}

/// The stamp and the directives of a system header. A process scans each version of one only once.
fn installed_header(path: &Path) -> (Vec<u8>, Arc<Directives>) {
    type Scanned = (Vec<u8>, Arc<Directives>);
    /// No other lock is taken under this one.
    static SCANNED: Mutex<BTreeMap<PathBuf, Scanned>> = Mutex::new(BTreeMap::new());
    let scanned = || SCANNED.lock().unwrap_or_else(PoisonError::into_inner);

    let stamp = stamp(path);
    if let Some(known) = scanned().get(path).filter(|known| known.0 == stamp) {
        return known.clone();
    }
    let directives = Arc::new(Directives::of(&image::read(path).unwrap_or_default()));
    scanned().insert(path.into(), (stamp.clone(), directives.clone()));
    (stamp, directives)
}
