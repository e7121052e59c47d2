#include "filters/io/file.h"
#include "filters/io/hdf5_visit.h"

_Static_assert(sizeof(hid_t) == sizeof(int64_t), "Sonde needs HDF5 1.10 or later");

enum {
  MOST_ATTRIBUTE_BYTES = 1 << 24,
  MOST_MEMBERS = 1 << 16,
  MOST_COMPRESSION = 1100, /* deflate gains at most 1032 */
  CHUNK_CACHE_BYTES = 1 << 28,
  CHUNK_CACHE_SLOTS = 10007
};

/* ---- Visits ---- */

/* HDF5 is safe in threads only if it was built for that. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static void take_turn(void) { pthread_mutex_lock(&turn); }
static void end_turn(void) { pthread_mutex_unlock(&turn); }

/* A forked child would wait for ever for a turn that another thread had. */
__attribute__((constructor)) static void guard_against_forks(void) {
  sonde_at_fork(take_turn, end_turn, end_turn);
}

/* Errors come from the outermost call to the innermost, which knows the cause. */
static herr_t keep_cause(unsigned depth, const H5E_error2_t* error, void* cause) {
  (void)depth;
  if (error->desc && !text_starts_with(error->func_name, "H5PL"))
    snprintf(cause, sizeof((hdf5_visit*)0)->cause, "%.*s", (int)strcspn(error->desc, ":\n"),
             error->desc);
  return 0;
}

static herr_t note_failure(hid_t errors, void* untyped) {
  hdf5_visit* present = untyped;
  return *present->cause ? 0 : H5Ewalk2(errors, H5E_WALK_DOWNWARD, keep_cause, present->cause);
}

void hdf5_enter(hdf5_visit* present) {
  take_turn();
  *present = (hdf5_visit){0};
  present->is_silenced = H5Eget_auto2(H5E_DEFAULT, &present->report, &present->report_data) >= 0 &&
                         H5Eset_auto2(H5E_DEFAULT, note_failure, present) >= 0;
}

void hdf5_leave(const hdf5_visit* present) {
  if (present->is_silenced)
    H5Eset_auto2(H5E_DEFAULT, present->report, present->report_data);
  end_turn();
}

void hdf5_drop(hid_t id) {
  if (id > 0)
    H5Idec_ref(id);
}

void hdf5_close(void* id) {
  hdf5_visit present;
  hdf5_enter(&present);
  hdf5_drop(*(int64_t*)id);
  hdf5_leave(&present);
}

_Noreturn void hdf5_refuse(sonde_job* job, const sonde_hdf5_file* file, const char* name,
                           const char* cause) {
  fail_with(job, SONDE_ERROR_FILE,
            "'%s' has no readable %s: %s. Copy the file again, or wait until it has been written.",
            file->path, name, *cause ? cause : "it is damaged");
}

/* A file must not make its reader open another. The signature is HDF5's. */
static herr_t refuse_link(const char* from_file, const char* from_group, const char* to_file,
                          const char* to_object,
                          unsigned* access, /* NOLINT(readability-non-const-parameter) */
                          hid_t settings, void* user) {
  (void)from_file, (void)from_group, (void)to_file, (void)to_object;
  (void)access, (void)settings, (void)user;
  return -1;
}

/* Within a visit. A group or a dataset of this very file, or -1. */
static hid_t open_object(const sonde_hdf5_file* file, const char* name) {
  const hid_t access = H5Pcreate(H5P_LINK_ACCESS);
  const hid_t object =
      H5Pset_elink_cb(access, refuse_link, NULL) >= 0 ? H5Oopen(file->id, name, access) : -1;
  hdf5_drop(access);
  return object;
}

/* ---- Files ---- */

bool hdf5_is_file(sonde_job* job, const char* path) {
  static const char signature[] = "\211HDF\r\n\032\n";
  char start[sizeof signature] = "";
  if (file_size(job, path, "FileName") >= (int64_t)sizeof start)
    file_read_part(job, path, 0, sizeof start - 1, start);
  return text_is(start, signature);
}

const sonde_hdf5_file* hdf5_open(sonde_job* job, const char* path) {
  sonde_hdf5_file* file = NEW(job, sonde_hdf5_file, 1);
  *file = (sonde_hdf5_file){path, file_size(job, path, "FileName"), -1};
  job_defer(job, hdf5_close, &file->id);
  hdf5_visit present;
  hdf5_enter(&present);
  file->id = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
  hdf5_leave(&present);
  if (file->id >= 0)
    return file;
  file_read_part(job, path, 0, 0, (char[1]){0}); /* it words a lack of permission */
  fail_with(job, SONDE_ERROR_FILE,
            "'%s' is no whole HDF5 file: %s. Check FileName, copy the file again, or wait until "
            "its writer has closed it.",
            path, *present.cause ? present.cause : "it is damaged");
}

/* ---- Attributes ---- */

typedef struct attribute {
  int64_t id, type;
  H5T_class_t kind;
  int64_t count, value_bytes;
  bool has_free_length; /* of texts */
} attribute;

static attribute* open_attribute(sonde_job* job, const sonde_hdf5_file* file, const char* group,
                                 const char* name) {
  attribute* found = NEW(job, attribute, 1);
  found->kind = H5T_NO_CLASS;
  job_defer(job, hdf5_close, &found->id);
  job_defer(job, hdf5_close, &found->type);
  hdf5_visit present;
  hdf5_enter(&present);
  const hid_t owner = open_object(file, group);
  if (H5Aexists(owner, name) > 0) {
    found->id = H5Aopen(owner, name, H5P_DEFAULT);
    found->type = H5Aget_type(found->id);
    const hid_t space = H5Aget_space(found->id);
    found->kind = H5Tget_class(found->type);
    found->count = H5Sget_simple_extent_npoints(space);
    found->value_bytes = (int64_t)H5Tget_size(found->type);
    found->has_free_length = H5Tis_variable_str(found->type) > 0;
    hdf5_drop(space);
  }
  hdf5_drop(owner);
  hdf5_leave(&present);
  if (*present.cause || found->count < 0 ||
      (double)found->count * (double)found->value_bytes > MOST_ATTRIBUTE_BYTES)
    hdf5_refuse(job, file, name, present.cause);
  return found;
}

static void read_attribute(sonde_job* job, const sonde_hdf5_file* file, const char* name,
                           const attribute* opened, void* values) {
  hdf5_visit present;
  hdf5_enter(&present);
  const herr_t status =
      H5Aread(opened->id, opened->kind == H5T_STRING ? opened->type : H5T_NATIVE_DOUBLE, values);
  hdf5_leave(&present);
  if (status < 0)
    hdf5_refuse(job, file, name, present.cause);
}

sonde_numbers hdf5_attribute_numbers(sonde_job* job, const sonde_hdf5_file* file,
                                     const char* name) {
  const attribute* found = open_attribute(job, file, "/", name);
  if ((found->kind != H5T_INTEGER && found->kind != H5T_FLOAT) || found->count == 0)
    return (sonde_numbers){0};
  const sonde_numbers numbers = numbers_new(job, found->count);
  read_attribute(job, file, name, found, numbers.at);
  return numbers;
}

static void free_texts(void* untyped) {
  const sonde_texts* texts = untyped;
  hdf5_visit present;
  hdf5_enter(&present);
  for (int64_t i = 0; i < texts->count; ++i)
    H5free_memory((char*)texts->at[i]);
  hdf5_leave(&present);
}

static sonde_texts texts_of(sonde_job* job, const sonde_hdf5_file* file, const char* group,
                            const char* name) {
  const attribute* found = open_attribute(job, file, group, name);
  sonde_texts texts = {0};
  if (found->kind != H5T_STRING || found->count == 0)
    return texts;
  void* stored = job_allocate_zeros(job, found->count, (size_t)found->value_bytes);
  read_attribute(job, file, name, found, stored);
  if (found->has_free_length)
    job_defer(job, free_texts,
              job_copy(job, &(sonde_texts){stored, found->count}, 1, sizeof(sonde_texts)));
  for (int64_t i = 0; i < found->count; ++i)
    APPEND(job, texts,
           found->has_free_length ? text_or(((char**)stored)[i], "")
                                  : text_of(job, "%.*s", (int)found->value_bytes,
                                            (char*)stored + i * found->value_bytes));
  return texts;
}

sonde_texts hdf5_attribute_texts(sonde_job* job, const sonde_hdf5_file* file, const char* name) {
  return texts_of(job, file, "/", name);
}

const char* hdf5_class_of(sonde_job* job, const sonde_hdf5_file* file, const char* group) {
  const sonde_texts texts = texts_of(job, file, group, "class");
  return texts.count > 0 ? texts.at[0] : NULL;
}

/* ---- Groups ---- */

sonde_texts hdf5_members(sonde_job* job, const sonde_hdf5_file* file, const char* group) {
  int64_t* id = NEW(job, int64_t, 1);
  void* closer = job_defer(job, hdf5_close, id);
  sonde_texts names = {0};
  for (bool has_more = true; has_more && names.count < MOST_MEMBERS;) {
    char name[256];
    hdf5_visit present;
    hdf5_enter(&present);
    *id = names.count == 0 ? open_object(file, group) : *id;
    has_more = H5Iget_type(*id) == H5I_GROUP &&
               H5Lget_name_by_idx(*id, ".", H5_INDEX_NAME, H5_ITER_INC, (hsize_t)names.count, name,
                                  sizeof name, H5P_DEFAULT) > 0;
    hdf5_leave(&present);
    if (has_more)
      APPEND(job, names, text_of(job, "%s", name));
  }
  job_free(closer);
  return names;
}

/* ---- Datasets ---- */

/* Fills in the shape and the type. Gives what is wrong with them, or NULL. */
static const char* inspect_values(sonde_hdf5_dataset* dataset, H5T_class_t wanted) {
  const hid_t type = H5Dget_type(dataset->id), space = H5Dget_space(dataset->id);
  const H5T_class_t kind = H5Tget_class(type);
  hsize_t size[H5S_MAX_RANK] = {0};
  dataset->axes = H5Sget_simple_extent_dims(space, size, NULL);
  dataset->holds_integers = kind == H5T_INTEGER;
  const size_t value_bytes = H5Tget_size(type);
  hdf5_drop(type);
  hdf5_drop(space);
  if ((dataset->holds_integers ? H5T_FLOAT : kind) != wanted ||
      value_bytes > (wanted == H5T_FLOAT ? 16 : MOST_ATTRIBUTE_BYTES) || dataset->axes < 0 ||
      dataset->axes > HDF5_MOST_AXES)
    return wanted == H5T_FLOAT ? "it is no array of numbers" : "it holds another kind of values";
  dataset->value_bytes = (int)value_bytes;
  /* A record's lists have another size in the file than in memory. */
  double bytes = wanted == H5T_FLOAT ? dataset->value_bytes : 0.5 * dataset->value_bytes;
  for (int axis = 0; axis < dataset->axes; ++axis) {
    dataset->size[axis] = (int64_t)size[axis];
    bytes *= (double)size[axis];
  }
  const double stored = (double)H5Dget_storage_size(dataset->id);
  const hid_t creation = H5Dget_create_plist(dataset->id);
  const bool is_filtered = H5Pget_nfilters(creation) > 0;
  hdf5_drop(creation);
  /* HDF5 would give zeros for what was never written. */
  return stored > (double)dataset->file->bytes ||
                 bytes > stored * (is_filtered ? MOST_COMPRESSION : 1)
             ? "the file does not hold all of its values"
             : NULL;
}

static const char* inspect(sonde_hdf5_dataset* dataset, H5T_class_t wanted) {
  const hid_t creation = H5Dget_create_plist(dataset->id);
  const bool is_elsewhere =
      H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0;
  hdf5_drop(creation);
  return is_elsewhere ? "its values lie in other files" : inspect_values(dataset, wanted);
}

bool hdf5_has(const sonde_hdf5_file* file, const char* name) {
  hdf5_visit present;
  hdf5_enter(&present);
  const hid_t access = H5Pcreate(H5P_LINK_ACCESS);
  const bool has =
      H5Pset_elink_cb(access, refuse_link, NULL) >= 0 && H5Lexists(file->id, name, access) > 0;
  hdf5_drop(access);
  hdf5_leave(&present);
  return has;
}

sonde_hdf5_dataset hdf5_open_dataset(sonde_job* job, const sonde_hdf5_file* file,
                                     const char* name) {
  return hdf5_open_values(job, file, name, H5T_FLOAT);
}

sonde_hdf5_dataset hdf5_open_values(sonde_job* job, const sonde_hdf5_file* file, const char* name,
                                    H5T_class_t wanted) {
  sonde_hdf5_dataset* dataset = NEW(job, sonde_hdf5_dataset, 1);
  *dataset = (sonde_hdf5_dataset){file, name, -1};
  job_defer(job, hdf5_close, &dataset->id);
  hdf5_visit present;
  hdf5_enter(&present);
  const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  /* A compressed chunk that does not fit the cache is unpacked again for each part that is read. */
  if (H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, CHUNK_CACHE_BYTES, 1.0) >= 0 &&
      H5Pset_elink_cb(access, refuse_link, NULL) >= 0)
    dataset->id = H5Dopen2(file->id, name, access);
  hdf5_drop(access);
  const char* fault = dataset->id < 0 ? present.cause : inspect(dataset, wanted);
  hdf5_leave(&present);
  if (fault)
    hdf5_refuse(job, file, name, fault);
  return *dataset;
}

int hdf5_open_parts(sonde_job* job, const sonde_hdf5_file* file, const char* name,
                    sonde_hdf5_dataset parts[2]) {
  hdf5_visit present;
  hdf5_enter(&present);
  const hid_t object = open_object(file, name), type = H5Dget_type(object);
  const bool is_complex = H5Tget_class(type) == H5T_COMPOUND &&
                          H5Tget_member_index(type, "real") >= 0 &&
                          H5Tget_member_index(type, "imag") >= 0;
  hdf5_drop(type);
  hdf5_drop(object);
  hdf5_leave(&present);
  parts[0] = parts[1] = hdf5_open_values(job, file, name, is_complex ? H5T_COMPOUND : H5T_FLOAT);
  for (int i = 0; i < 2 && is_complex; ++i)
    parts[i].part = i == 0 ? "real" : "imag";
  return is_complex ? 2 : 1;
}

sonde_numbers hdf5_numbers(sonde_job* job, const sonde_hdf5_file* file, const char* name) {
  if (!hdf5_has(file, name))
    return (sonde_numbers){0};
  sonde_numbers numbers = {NEW(job, double, 1), 1};
  const sonde_mark mark = job_mark(job);
  const sonde_hdf5_dataset dataset = hdf5_open_dataset(job, file, name);
  for (int axis = 0; axis < dataset.axes; ++axis)
    numbers.count *= dataset.size[axis];
  if (numbers.count > MOST_ATTRIBUTE_BYTES)
    hdf5_refuse(job, file, name, "it has too many values");
  numbers.at = job_reserve(job, numbers.at, numbers.count, sizeof *numbers.at);
  if (numbers.count > 0)
    hdf5_read(job, &dataset, (int64_t[HDF5_MOST_AXES]){0}, dataset.size, SONDE_FLOAT64, numbers.at);
  job_rewind(job, mark);
  return numbers;
}

double hdf5_number(sonde_job* job, const sonde_hdf5_file* file, const char* name,
                   double otherwise) {
  const sonde_numbers numbers = hdf5_numbers(job, file, name);
  return numbers.count == 1 ? numbers.at[0] : otherwise;
}

/* Within a visit. */
static hid_t type_in_memory(const sonde_hdf5_dataset* dataset, sonde_type type) {
  const hid_t number = type == SONDE_FLOAT32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  if (!dataset->part)
    return H5Tcopy(number);
  const hid_t record = H5Tcreate(H5T_COMPOUND, H5Tget_size(number));
  H5Tinsert(record, dataset->part, 0, number);
  return record;
}

void hdf5_read(sonde_job* job, const sonde_hdf5_dataset* dataset, const int64_t* first,
               const int64_t* size, sonde_type type, void* values) {
  hsize_t start[HDF5_MOST_AXES], count[HDF5_MOST_AXES];
  for (int axis = 0; axis < dataset->axes; ++axis) {
    start[axis] = (hsize_t)first[axis];
    count[axis] = (hsize_t)size[axis];
  }
  job_poll(job);
  hdf5_visit present;
  hdf5_enter(&present);
  const hid_t stored = H5Dget_space(dataset->id);
  const hid_t packed = H5Screate_simple(dataset->axes, count, NULL);
  const hid_t number = type_in_memory(dataset, type);
  const bool is_read = (dataset->axes == 0 || H5Sselect_hyperslab(stored, H5S_SELECT_SET, start,
                                                                  NULL, count, NULL) >= 0) &&
                       H5Dread(dataset->id, number, packed, stored, H5P_DEFAULT, values) >= 0;
  hdf5_drop(number);
  hdf5_drop(packed);
  hdf5_drop(stored);
  hdf5_leave(&present);
  if (!is_read)
    hdf5_refuse(job, dataset->file, dataset->name, present.cause);
}
