#include "sql/functions/overload.h"

#include <assert.h>

#include "types/array.h"

enum {
    OID_ANY = 2276,
    OID_ANYARRAY = 2277,
    OID_ANYELEMENT = 2283,
    OID_ANYNONARRAY = 2776,
    OID_ANYENUM = 3500,
    OID_ANYRANGE = 3831,
    OID_ANYMULTIRANGE = 4537,
    OID_ANYCOMPATIBLEMULTIRANGE = 4538,
    OID_ANYCOMPATIBLE = 5077,
    OID_ANYCOMPATIBLEARRAY = 5078,
    OID_ANYCOMPATIBLENONARRAY = 5079,
    OID_ANYCOMPATIBLERANGE = 5080,
};

enum { MAX_OVERLOADS = 128 }; /* "=" has the most, about half of this */

struct candidates {
    const struct signature *list[MAX_OVERLOADS];
    size_t count;
};

static bool is_known(const struct type *type)
{
    return type != &type_unknown;
}

/* Arguments declared so must all have one type. */
static bool is_element(uint32_t oid)
{
    return oid == OID_ANYELEMENT || oid == OID_ANYNONARRAY || oid == OID_ANYENUM;
}

/* Arguments declared so must have a common type. */
static bool is_compatible(uint32_t oid)
{
    return oid == OID_ANYCOMPATIBLE || oid == OID_ANYCOMPATIBLENONARRAY;
}

static bool needs_element(uint32_t oid)
{
    return is_element(oid) || oid == OID_ANYARRAY || oid == OID_ANYRANGE || oid == OID_ANYMULTIRANGE;
}

/* 0 unless it is an array type, whether or not that is built. */
static uint32_t element_oid(uint32_t oid)
{
    const char *name = builtin_type(oid)->name;
    if (oid >= FIRST_USER_OID)
        return type_by_oid(oid)->element ? type_by_oid(oid)->element->oid : 0;
    const struct builtin_type *element = name[0] == '_' ? builtin_type_named(name + 1) : NULL;
    return element ? element->oid : 0;
}

bool find_cast(const struct type *from, uint32_t to, struct builtin_cast *cast)
{
    const struct builtin_cast *listed = builtin_cast(from->oid, to);
    if (from->oid == to)
        *cast = (struct builtin_cast){.context = CAST_IMPLICIT, .method = CAST_BY_RELABELLING};
    else if (listed)
        *cast = *listed;
    else if (from->element && element_oid(to) && find_cast(from->element, element_oid(to), cast))
        cast->method = CAST_BY_ELEMENTS;
    else if (builtin_type(to)->category == CATEGORY_STRING)
        *cast = (struct builtin_cast){.context = CAST_ASSIGNMENT, .method = CAST_BY_TEXT};
    else if (builtin_type(from->oid)->category == CATEGORY_STRING)
        *cast = (struct builtin_cast){.context = CAST_EXPLICIT, .method = CAST_BY_TEXT};
    else
        return false;
    return true;
}

bool converts_implicitly(const struct type *from, uint32_t to)
{
    if (!is_known(from) || from->oid == to)
        return true;
    struct builtin_cast cast;
    return find_cast(from, to, &cast) && cast.context == CAST_IMPLICIT;
}

const struct type *common_type(struct arguments args, const struct type **clash)
{
    const struct type *chosen = NULL;
    *clash = NULL;
    for (size_t i = 0; i < args.count && !*clash; i++) {
        const struct type *next = args.types[i];
        if (!is_known(next) || next == chosen)
            continue;
        if (chosen && builtin_type(chosen->oid)->category != builtin_type(next->oid)->category)
            *clash = next;
        else if (!chosen ||
                 (!builtin_type(chosen->oid)->preferred && converts_implicitly(chosen, next->oid) &&
                  !converts_implicitly(next, chosen->oid)))
            chosen = next;
    }
    return chosen ? chosen : &type_text;
}

/* What a call makes of the two families of polymorphic types. */
struct binding {
    const struct type *element; /* NULL if no argument settles it */
    const struct type *compatible;
};

/* Whether the types that were settled on are of the kinds that the signature asks for. */
static bool is_of_kind(uint32_t declared, const struct binding *binding)
{
    if (declared == OID_ANYENUM) /* Not even an unknown literal is an enum. */
        return binding->element && binding->element->family == KEY_ENUM;
    if (declared == OID_ANYNONARRAY)
        return !binding->element || !binding->element->element;
    return declared != OID_ANYCOMPATIBLENONARRAY || !binding->compatible->element;
}

static bool bind_arguments(const struct signature *signature, struct arguments args, struct binding *binding)
{
    const struct type *compatible[ROUTINE_MAX_ARGS], *clash;
    size_t compatible_count = 0;
    binding->element = NULL;
    for (size_t i = 0; i < args.count; i++) {
        const struct type *type = args.types[i];
        uint32_t declared = signature_arg(signature, i);
        if (!is_known(type))
            continue;
        if ((declared == OID_ANYARRAY || declared == OID_ANYCOMPATIBLEARRAY) && !(type = type->element))
            return false;
        if (is_compatible(declared) || declared == OID_ANYCOMPATIBLEARRAY) {
            compatible[compatible_count++] = type;
        } else if (is_element(declared) || declared == OID_ANYARRAY) {
            if (binding->element && binding->element != type)
                return false;
            binding->element = type;
        } else if (declared != OID_ANY && !converts_implicitly(type, declared)) {
            return false;
        }
    }
    binding->compatible = common_type((struct arguments){compatible, compatible_count}, &clash);
    for (size_t i = 0; i < compatible_count; i++)
        if (!converts_implicitly(compatible[i], binding->compatible->oid))
            return false;
    for (size_t i = 0; i < args.count; i++)
        if (!is_of_kind(signature_arg(signature, i), binding))
            return false;
    return !clash;
}

static bool accepts(const struct signature *signature, struct arguments args)
{
    struct binding binding;
    return bind_arguments(signature, args, &binding);
}

static bool takes_count(const struct signature *signature, size_t count)
{
    return count + signature->default_count >= signature->arg_count &&
           (count <= signature->arg_count || signature->variadic);
}

static size_t count_exact(const struct signature *signature, struct arguments args)
{
    size_t count = 0;
    for (size_t i = 0; i < args.count; i++)
        count += signature_arg(signature, i) == args.types[i]->oid;
    return count;
}

static size_t count_exact_or_preferred(const struct signature *signature, struct arguments args)
{
    size_t count = 0;
    for (size_t i = 0; i < args.count; i++) {
        const struct builtin_type *declared = builtin_type(signature_arg(signature, i));
        const struct builtin_type *given = builtin_type(args.types[i]->oid);
        count += declared == given || (declared->preferred && declared->category == given->category);
    }
    return count;
}

/* A variadic signature gives way to a plain one that takes the same types. */
static bool is_hidden(const struct signature *signature, struct overloads overloads, size_t count)
{
    for (size_t i = 0; signature->variadic && i < overloads.count; i++) {
        const struct signature *plain = &overloads.list[i];
        bool same = !plain->variadic && plain->arg_count == count;
        for (size_t arg = 0; same && arg < count; arg++)
            same = plain->args[arg] == signature_arg(signature, arg);
        if (same)
            return true;
    }
    return false;
}

static bool is_offered(struct overloads overloads, size_t index, size_t count)
{
    return takes_count(&overloads.list[index], count) && !is_hidden(&overloads.list[index], overloads, count);
}

const struct signature *overload_exact(struct overloads overloads, struct arguments args)
{
    for (size_t i = 0; i < overloads.count; i++)
        if (is_offered(overloads, i, args.count) && count_exact(&overloads.list[i], args) == args.count)
            return &overloads.list[i];
    return NULL;
}

static void keep_highest(struct candidates *candidates, struct arguments args,
                         size_t (*score)(const struct signature *, struct arguments))
{
    size_t highest = 0, kept = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        size_t points = score(candidates->list[i], args);
        if (points > highest) {
            highest = points;
            kept = 0;
        }
        if (points == highest)
            candidates->list[kept++] = candidates->list[i];
    }
    candidates->count = kept;
}

/* What an unknown argument is taken for: a string if any candidate takes one, or else the one category that
 * they all take. */
struct guess {
    char category; /* 0 if they disagree */
    bool preferred;
};

static struct guess guess_category(const struct candidates *candidates, size_t position)
{
    struct guess guess = {0};
    bool disagree = false;
    for (size_t i = 0; i < candidates->count; i++) {
        const struct builtin_type *type = builtin_type(signature_arg(candidates->list[i], position));
        if (type->category == guess.category)
            guess.preferred |= type->preferred;
        else if (i == 0 || type->category == CATEGORY_STRING)
            guess = (struct guess){type->category, type->preferred};
        else
            disagree = true;
    }
    return disagree && guess.category != CATEGORY_STRING ? (struct guess){0} : guess;
}

static bool fits_guesses(const struct signature *signature, struct arguments args,
                         const struct guess *guesses)
{
    for (size_t i = 0; i < args.count; i++) {
        const struct builtin_type *type = builtin_type(signature_arg(signature, i));
        if (!is_known(args.types[i]) &&
            (type->category != guesses[i].category || type->preferred != guesses[i].preferred))
            return false;
    }
    return true;
}

static void keep_guessed_categories(struct candidates *candidates, struct arguments args)
{
    struct guess guesses[ROUTINE_MAX_ARGS];
    for (size_t i = 0; i < args.count; i++)
        guesses[i] = guess_category(candidates, i);
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++)
        if (fits_guesses(candidates->list[i], args, guesses))
            candidates->list[kept++] = candidates->list[i];
    if (kept)
        candidates->count = kept;
}

/* The last resort: if the known arguments are all of one type, take the unknown ones for that type too. */
static void keep_uniform(struct candidates *candidates, struct arguments args)
{
    const struct type *known = NULL, *assumed[ROUTINE_MAX_ARGS];
    for (size_t i = 0; i < args.count; i++) {
        if (!is_known(args.types[i]))
            continue;
        if (known && known != args.types[i])
            return;
        known = args.types[i];
    }
    if (!known)
        return;
    for (size_t i = 0; i < args.count; i++)
        assumed[i] = known;
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++)
        if (accepts(candidates->list[i], (struct arguments){assumed, args.count}))
            candidates->list[kept++] = candidates->list[i];
    candidates->count = kept;
}

const struct signature *overload_best(struct overloads overloads, struct arguments args, bool *ambiguous)
{
    assert(overloads.count <= MAX_OVERLOADS);
    struct candidates candidates = {.count = 0};
    for (size_t i = 0; i < overloads.count; i++)
        if (is_offered(overloads, i, args.count) && accepts(&overloads.list[i], args))
            candidates.list[candidates.count++] = &overloads.list[i];
    *ambiguous = candidates.count > 1;
    if (candidates.count > 1)
        keep_highest(&candidates, args, count_exact);
    if (candidates.count > 1)
        keep_highest(&candidates, args, count_exact_or_preferred);
    if (candidates.count > 1)
        keep_guessed_categories(&candidates, args);
    if (candidates.count > 1)
        keep_uniform(&candidates, args);
    return candidates.count == 1 ? candidates.list[0] : NULL;
}

int overload_instantiate(const struct signature *signature, struct arguments args, uint32_t *oids,
                         struct error *err)
{
    struct binding binding = {NULL, &type_text};
    bind_arguments(signature, args, &binding);
    for (size_t i = 0; i <= args.count; i++) {
        uint32_t declared = i < args.count ? signature_arg(signature, i) : signature->result;
        if (i < args.count && ((needs_element(declared) && !binding.element) ||
                               declared == OID_ANYCOMPATIBLERANGE || declared == OID_ANYCOMPATIBLEMULTIRANGE))
            return error_set(err, "42804", NULL,
                             "could not determine polymorphic type because input has type unknown");
        const struct type *element = declared == OID_ANYARRAY             ? binding.element
                                     : declared == OID_ANYCOMPATIBLEARRAY ? binding.compatible
                                                                          : NULL;
        if (element && !type_array_of(element))
            return error_set(err, "42704", NULL, "could not find array type for data type %s",
                             element->sql_name);
        if (element)
            oids[i] = type_array_of(element)->oid;
        else if (declared == OID_ANY && i < args.count)
            oids[i] = is_known(args.types[i]) ? args.types[i]->oid : type_text.oid;
        else if (is_element(declared) && binding.element)
            oids[i] = binding.element->oid;
        else
            oids[i] = is_compatible(declared) ? binding.compatible->oid : declared;
    }
    return 0;
}
