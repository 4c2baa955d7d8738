/* usage: reload LIBRARY PATIENTS GENOTYPES
 * Loads, uses and unloads the library several times. Each round prints its result, and then the
 * bytes of heap in use and the lowest free descriptor on standard error. */
#include <cairs.h>

#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#define LOADED(name) ((__typeof__(&(name)))dlsym(library, #name))

static int print(void *context, const char *bytes, size_t size)
{
    return fwrite(bytes, 1, size, context) != size;
}

static int use(void *library, char **paths, cairs_error *error)
{
    cairs_model *model = NULL;
    cairs_options *options = NULL;
    cairs_genotypes *genotypes = NULL;
    cairs_table *patients = NULL, *risks = NULL;
    int failed = LOADED(cairs_model_open)(&model, "cad", NULL, error) ||
                 LOADED(cairs_options_new)(&options, error) ||
                 LOADED(cairs_options_set)(options, "threads", "2", error) ||
                 LOADED(cairs_table_read)(&patients, paths[0], NULL, error) ||
                 LOADED(cairs_genotypes_new)(&genotypes, error) ||
                 LOADED(cairs_genotypes_add_file)(genotypes, paths[1], error) ||
                 LOADED(cairs_risk)(&risks, model, patients, genotypes, options, error) ||
                 LOADED(cairs_table_stream)(risks, print, stdout, NULL, error);
    LOADED(cairs_table_free)(risks);
    LOADED(cairs_table_free)(patients);
    LOADED(cairs_genotypes_free)(genotypes);
    LOADED(cairs_options_free)(options);
    LOADED(cairs_model_free)(model);
    return failed;
}

int main(int count, char **arguments)
{
    for (int round = 0; count == 4 && round < 8; round++) {
        cairs_error error = {0, "the library cannot be loaded, or stays loaded"};
        void *library = dlopen(arguments[1], RTLD_NOW);
        if (!library || use(library, arguments + 2, &error) || dlclose(library) ||
            dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD)) {
            fprintf(stderr, "%s\n", error.message);
            return 1;
        }
        int descriptor = dup(STDOUT_FILENO);
        close(descriptor);
        fprintf(stderr, "%zu %d\n", mallinfo2().uordblks + mallinfo2().hblkhd, descriptor);
    }
    return 0;
}
