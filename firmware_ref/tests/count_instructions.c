/* A plugin for QEMU 7.2 that prints how many guest instructions ran. Debian ships no header for plugins. */
#include <stdint.h>
#include <stdio.h>

typedef uint64_t plugin_id;
struct block;
size_t qemu_plugin_tb_n_insns(const struct block *block);
void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id id, void (*on_translation)(plugin_id, struct block *));
void qemu_plugin_register_vcpu_tb_exec_inline(struct block *block, int operation, void *counter, uint64_t amount);
void qemu_plugin_register_atexit_cb(plugin_id id, void (*on_exit)(plugin_id, void *), void *counter);

int qemu_plugin_version = 1;
static uint64_t executed;

static void instrument(plugin_id id, struct block *block) {
    enum { ADD = 0 };
    (void)id;
    qemu_plugin_register_vcpu_tb_exec_inline(block, ADD, &executed, qemu_plugin_tb_n_insns(block));
}

static void report(plugin_id id, void *counter) {
    (void)id;
    fprintf(stderr, "%llu instructions\n", (unsigned long long)*(uint64_t *)counter);
}

int qemu_plugin_install(plugin_id id, const void *emulator, int count, char **arguments) {
    (void)emulator, (void)count, (void)arguments;
    qemu_plugin_register_vcpu_tb_trans_cb(id, instrument);
    qemu_plugin_register_atexit_cb(id, report, &executed);
    return 0;
}
