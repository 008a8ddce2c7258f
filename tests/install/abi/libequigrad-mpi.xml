<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='libequigrad-mpi.so.0'>
  <elf-function-symbols>
    <elf-symbol name='eg_mpi_agree' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mpi_backward' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mpi_broadcast' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mpi_combine' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mpi_end_shard' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mpi_first_shard' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mpi_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mpi_gradients' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mpi_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mpi_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mpi_random' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mpi_save' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_mpi_update' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='agree.c' language='LANG_C11'>
    <enum-decl name='eg_status' id='37bb2f5f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_OK' value='0'/>
      <enumerator name='EG_INVALID_ARGUMENT' value='1'/>
      <enumerator name='EG_STALE' value='2'/>
      <enumerator name='EG_OUT_OF_MEMORY' value='3'/>
      <enumerator name='EG_UNAVAILABLE' value='4'/>
      <enumerator name='EG_DEVICE_FAILED' value='5'/>
      <enumerator name='EG_CHECK_FAILED' value='6'/>
      <enumerator name='EG_NOT_FINITE' value='7'/>
      <enumerator name='EG_FILE_FAILED' value='8'/>
      <enumerator name='EG_BAD_FILE' value='9'/>
      <enumerator name='EG_MPI_FAILED' value='10'/>
      <enumerator name='EG_INTERRUPTED' value='11'/>
    </enum-decl>
    <typedef-decl name='eg_status' type-id='37bb2f5f' id='4d549603'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <function-decl name='eg_mpi_agree' mangled-name='eg_mpi_agree' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_agree'>
      <parameter type-id='4d549603'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='checkpoint.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <class-decl name='eg_random' size-in-bits='192' is-struct='yes' visibility='default' id='e127a3d1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='stream' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='counter' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='eg_random' type-id='e127a3d1' id='82044b3e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='82044b3e' const='yes' id='3e9fc96e'/>
    <pointer-type-def type-id='3e9fc96e' size-in-bits='64' id='d989d60c'/>
    <pointer-type-def type-id='82044b3e' size-in-bits='64' id='c74cc749'/>
    <function-decl name='eg_mpi_save' mangled-name='eg_mpi_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_save'>
      <parameter type-id='d989d60c'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_mpi_load' mangled-name='eg_mpi_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_load'>
      <parameter type-id='c74cc749'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='job.c' language='LANG_C11'>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <typedef-decl name='MPI_Comm' type-id='95e97e5e' id='0013bf71'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='eg_mpi_new' mangled-name='eg_mpi_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_new'>
      <parameter type-id='0013bf71'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_mpi_free' mangled-name='eg_mpi_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_free'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_mpi_gradients' mangled-name='eg_mpi_gradients' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_gradients'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_mpi_random' mangled-name='eg_mpi_random' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_random'>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='82044b3e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='models.c' language='LANG_C11'>
    <function-decl name='eg_mpi_broadcast' mangled-name='eg_mpi_broadcast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_broadcast'>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='shards.c' language='LANG_C11'>
    <class-decl name='eg_expr' size-in-bits='128' is-struct='yes' visibility='default' id='31727881'>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node_' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='stamp_' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='eg_expr' type-id='31727881' id='36d390e2'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <function-decl name='eg_mpi_backward' mangled-name='eg_mpi_backward' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_backward'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='36d390e2'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='state.c' language='LANG_C11'>
    <function-decl name='eg_mpi_first_shard' mangled-name='eg_mpi_first_shard' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_first_shard'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='eg_mpi_end_shard' mangled-name='eg_mpi_end_shard' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_end_shard'>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='step.c' language='LANG_C11'>
    <type-decl name='float' size-in-bits='32' id='a6c45d85'/>
    <pointer-type-def type-id='a6c45d85' size-in-bits='64' id='361f7a7d'/>
    <function-decl name='eg_mpi_combine' mangled-name='eg_mpi_combine' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_combine'>
      <parameter type-id='361f7a7d'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_mpi_update' mangled-name='eg_mpi_update' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_mpi_update'>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
